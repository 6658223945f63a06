// Whether each step's input will fit its capability, and each expression reads what will be there.
import {
  compile,
  fromJson,
  isMap,
  isTemplated,
  partsOf,
  type Read,
  soleExpression,
  toJson,
} from "@agent-reach/config/expressions";
import type { Call, Step, Workflow } from "@agent-reach/config/workflows";
import { quote } from "@agent-reach/protocol";
import type { Offer } from "../shortlist.ts";
import { PartChecks } from "./part-checks.ts";
import { anyShape, eitherShape, listShape, type Shape, shapeOf, typedShape, type Variant } from "./shape.ts";

/** Schemas are their agents' word, and unions within unions could take for ever. Past this, the router will judge. */
const maxVisits = 2000;

/** For a workflow that `reach apply` would take, whose steps all call what is offered. */
export function flowProblems({ steps, output }: Workflow, offers: readonly Offer[]): string[] {
  const problems: string[] = [];
  const checks = new PartChecks();
  const shapes = new Map(
    offers.map(({ capability, inputSchema, outputSchema }) => [
      capability,
      { input: shapeOf(inputSchema, checks), output: shapeOf(outputSchema, checks) },
    ]),
  );
  const shapesOf = ({ action }: Step) => shapes.get((action as Call).capability) as { input: Shape; output: Shape };
  const outputs = new Map(
    steps.map((step) => {
      const shape = shapesOf(step).output;
      return [step.id, step.forEach === undefined ? shape : listShape(shape)];
    }),
  );
  for (const step of steps) {
    const place = new Place(outputs, (problem) => problems.push(`step ${quote(step.id)}: ${problem}`));
    if (step.if !== undefined) place.read(step.if);
    if (step.forEach !== undefined) place.goThrough(fromJson(step.forEach));
    place.fit(fromJson((step.action as Call).input ?? "null"), shapesOf(step).input, "input");
  }
  const end = new Place(outputs, (problem) => problems.push(`the output: ${problem}`));
  end.fit(fromJson(output ?? "null"), anyShape, "output");
  // It would pass off the model's own words as the result of the work.
  if (!end.readsSteps) problems.push(`the output reads no step; give one such as "\${{ steps.ID.output }}"`);
  return [...new Set(problems)];
}

/** A step, or the workflow's output, with what its expressions see. */
class Place {
  readsSteps = false;
  readonly #outputs: ReadonlyMap<string, Shape>;
  readonly #report: (problem: string) => void;
  #item = anyShape;
  #visits = 0;

  constructor(outputs: ReadonlyMap<string, Shape>, report: (problem: string) => void) {
    this.#outputs = outputs;
    this.#report = report;
  }

  /** Checks an expression, and gives the shape of its value. */
  read(expression: string): Shape {
    const { reads, sole } = compile(expression);
    const shapes = reads.map((read) => this.#follow(read));
    return (sole && shapes[reads.indexOf(sole)]) ?? anyShape;
  }

  goThrough(list: unknown): void {
    this.fit(list, typedShape("array"), "forEach");
    if (typeof list !== "string") return;
    const lists = this.#shapeOfText(list).variants();
    this.#item = eitherShape(lists.filter((each) => mayBe(each, "array")).map((each) => each.item()));
  }

  fit(value: unknown, shape: Shape, name: string): void {
    for (const text of textsIn(value)) this.#shapeOfText(text);
    for (const problem of this.#misfits(value, shape, name)) this.#report(problem);
  }

  #follow({ path }: Read): Shape {
    const [variable, id = "", view] = path;
    this.readsSteps ||= variable === "steps";
    if (variable === "input") this.#report('a plan has no "input"; write the values from the request into it');
    if (variable === "index") return typedShape("integer");
    if (variable !== "item" && (variable !== "steps" || view !== "output")) return anyShape;
    let shape = variable === "item" ? this.#item : (this.#outputs.get(id) ?? anyShape);
    for (let at = variable === "item" ? 1 : 3; at < path.length; at++) {
      const field = path[at] as string;
      const variants = shape.variants();
      const holders = variants.filter((each) => mayBe(each, "object") && (each.fields?.includes(field) ?? true));
      if (holders.length === 0 && variants.length > 0) {
        this.#report(`${path.slice(0, at).join(".")} has no ${quote(field)}; it is ${described(variants)}`);
        return anyShape;
      }
      shape = eitherShape(holders.map((each) => each.member(field)));
    }
    return shape;
  }

  #shapeOfText(text: string): Shape {
    const parts = partsOf(text);
    const shapes = parts.flatMap((part) => (typeof part === "string" ? [] : this.read(part.expression)));
    return soleExpression(parts) ? (shapes[0] as Shape) : typedShape("string");
  }

  #misfits(value: unknown, shape: Shape, name: string): string[] {
    if (this.#visits++ > maxVisits) return [];
    if (textsIn(value).length === 0) return [shape.check(JSON.parse(toJson(value).text), name) ?? []].flat();
    const wanted = shape.variants();
    if (typeof value === "string") {
      const given = this.#shapeOfText(value).variants();
      if (given.length === 0 || mayMeet(given, wanted)) return [];
      return [`${name} must be ${described(wanted)}, and ${quote(value)} gives ${described(given)}`];
    }
    const tries = wanted
      .filter((variant) => mayBe(variant, Array.isArray(value) ? "array" : "object"))
      .map((variant) =>
        Array.isArray(value)
          ? value.flatMap((item, at) => this.#misfits(item, variant.item(), `${name}[${at}]`))
          : this.#misfitFields(value as Record<string, unknown>, variant, name),
      );
    return tries.sort((a, b) => a.length - b.length)[0] ?? [`${name} must be ${described(wanted)}`];
  }

  #misfitFields(value: Record<string, unknown>, variant: Variant, name: string): string[] {
    const { required = [], fields, sealed } = variant;
    return [
      ...required.filter((field) => !Object.hasOwn(value, field)).map((field) => `${name}.${field} is required`),
      ...Object.entries(value).flatMap(([field, member]) =>
        sealed && fields && !fields.includes(field)
          ? `${name}.${field} is not allowed`
          : this.#misfits(member, variant.member(field), `${name}.${field}`),
      ),
    ];
  }
}

/** Those that hold an expression. */
function textsIn(value: unknown): string[] {
  if (Array.isArray(value) || isMap(value)) return Object.values(value).flatMap(textsIn);
  return isTemplated(value) ? [value as string] : [];
}

const widened = (type: string): string => (type === "integer" ? "number" : type);

const mayBe = ({ types }: Variant, type: string): boolean => types?.map(widened).includes(widened(type)) ?? true;

/** Whether some value could have both shapes, going by types and required fields, and by those of a list's items. */
function mayMeet(given: readonly Variant[], wanted: readonly Variant[], intoItems = true): boolean {
  const meetAs = (type: string, one: Variant, other: Variant): boolean => {
    if (type === "object") return (other.required ?? []).every((field) => one.fields?.includes(field) ?? true);
    return type !== "array" || !intoItems || mayMeet(one.item().variants(), other.item().variants(), false);
  };
  return given.some((one) =>
    wanted.some((other) => one.types?.some((type) => mayBe(other, type) && meetAs(type, one, other)) ?? true),
  );
}

function described(variants: readonly Variant[], intoItems = true): string {
  const named = (type: string, { fields, required, item }: Variant): string => {
    const known = fields ?? required;
    if (type === "object" && known?.length) return `an object with ${known.slice(0, 12).join(", ")}`;
    const items = type === "array" && intoItems ? item().variants() : [];
    if (items.some(({ types }) => types)) return `an array, each item ${described(items, false)}`;
    return type === "null" ? type : `${/^[aeiou]/.test(type) ? "an" : "a"} ${type}`;
  };
  const names = variants.flatMap((variant) => (variant.types ?? ["object"]).map((type) => named(type, variant)));
  return [...new Set(names)].join(" or ");
}

// What a JSON Schema says of the parts of a value. Wherever it says nothing plain, anything is taken to fit.
import { isMap } from "@agent-reach/config/expressions";
import { pointerStep, refKeys, type SchemaCheck } from "@agent-reach/protocol";
import type { JsonSchema } from "@agent-reach/sdk";
import type { PartChecks } from "./part-checks.ts";

export interface Shape {
  /** A value has one of them. */
  variants(): readonly Variant[];
  /** For a value that is known in full. */
  check: SchemaCheck;
}

export interface Variant {
  /** Undefined for any. */
  types?: readonly string[] | undefined;
  /** Undefined unless it lists them and hints at no others. */
  fields?: readonly string[] | undefined;
  /** Whether it forbids other fields. */
  sealed?: boolean;
  required?: readonly string[] | undefined;
  member(name: string): Shape;
  item(): Shape;
}

const maxVariants = 16;
const moreFields = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"];

function plain(types: readonly string[] | undefined, item?: Shape): Shape {
  const variants = [{ types, member: () => anyShape, item: () => item ?? anyShape }];
  return { variants: () => variants, check: () => undefined };
}

export const anyShape: Shape = plain(undefined);
export const typedShape = (type: string): Shape => plain([type]);
export const listShape = (item: Shape): Shape => plain(["array"], item);

export function eitherShape(shapes: readonly Shape[]): Shape {
  const variants = shapes.flatMap((shape) => shape.variants());
  return variants.length > maxVariants ? anyShape : { variants: () => variants, check: anyShape.check };
}

export function shapeOf(root: JsonSchema | undefined, checks: PartChecks): Shape {
  if (typeof root !== "object") return anyShape;
  const shapes = new Map<string, Shape>();

  /** By its JSON Pointer within the root, as the fragment of a URI. */
  function shapeAt(pointer: string): Shape {
    let check: SchemaCheck | undefined;
    let variants: readonly Variant[] | undefined;
    const shape = shapes.get(pointer) ?? {
      variants() {
        variants ??= variantsAt(pointer, new Set());
        return variants.length > 0 && variants.length <= maxVariants ? variants : anyShape.variants();
      },
      check(value, name) {
        check ??= checks.of(root as Record<string, unknown>, pointer, find(root, pointer));
        return check(value, name);
      },
    };
    shapes.set(pointer, shape);
    return shape;
  }

  function variantsAt(pointer: string, seen: Set<string>): readonly Variant[] {
    if (seen.has(pointer)) return [];
    seen.add(pointer);
    const schema = find(root, pointer);
    if (!isMap(schema)) return anyShape.variants();
    const { $ref, type, properties, required, items, additionalProperties } = schema;
    if (typeof $ref === "string") return /^#(\/|$)/.test($ref) ? variantsAt($ref.slice(1), seen) : anyShape.variants();
    const union = ["anyOf", "oneOf"].find((keyword) => Array.isArray(schema[keyword]));
    if (union && !type && !properties) {
      return (schema[union] as unknown[]).flatMap((_, at) => variantsAt(`${pointer}/${union}/${at}`, seen));
    }
    const names = isMap(properties) ? Object.keys(properties) : [];
    const listsAll = (names.length > 0 || additionalProperties === false) && !moreFields.some((each) => schema[each]);
    return [
      {
        types: type === undefined ? undefined : ([type].flat() as string[]),
        fields: listsAll ? names : undefined,
        sealed: additionalProperties === false,
        required: required as string[] | undefined,
        member: (name) => (names.includes(name) ? shapeAt(`${pointer}/properties/${escaped(name)}`) : anyShape),
        item: () => (isMap(items) && !schema.prefixItems ? shapeAt(`${pointer}/items`) : anyShape),
      },
    ];
  }

  return shapeAt("");
}

const escaped = (name: string): string => encodeURIComponent(pointerStep(name));

function find(root: unknown, pointer: string): unknown {
  let found = root;
  for (const name of refKeys(`#${pointer}`) ?? []) {
    const holder = found as Record<string, unknown> | undefined;
    found = typeof holder === "object" && holder && Object.hasOwn(holder, name) ? holder[name] : undefined;
  }
  return found;
}

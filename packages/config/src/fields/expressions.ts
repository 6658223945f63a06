import { compile, Miswritten } from "../expressions/compile.ts";
import { cited } from "../expressions/evaluate.ts";
import { isTemplated, marked, opening, partsOf, soleExpression } from "../expressions/template.ts";
import type { Report } from "../source/problems.ts";
import { type Scalar, shown, type Value } from "../source/tree.ts";
import type { Expression, Template } from "../workflows.ts";
import { type Field, refuse } from "./field.ts";
import { payload } from "./payload.ts";
import { capability } from "./scalars.ts";
import { unmarkedIn } from "./unmarked.ts";
import type { Use } from "./uses.ts";

/** Undefined if `read` finds a mistake in how the text is written. */
function sound<T>(text: string, value: Scalar, report: Report, read: (text: string) => T): T | undefined {
  try {
    return read(text);
  } catch (error) {
    if (!(error instanceof Miswritten)) throw error;
    return report(value.at, `the expression ${cited(text)} is wrong: ${error.message}`);
  }
}

function checkExpression(expression: Expression, value: Scalar, report: Report, uses?: Use[], isTest = false): void {
  const { reads = [], sole } = sound(expression, value, report, compile) ?? {};
  for (const read of reads) {
    const isCondition = read.isCondition || (isTest && read === sole);
    uses?.push({ ...read, isCondition, at: value.at, expression, offered: [], stepsOffered: [] });
  }
}

function checkStrings(value: Value, report: Report, uses: Use[] | undefined): void {
  if (value.type === "list") {
    for (const item of value.items) checkStrings(item, report, uses);
  } else if (value.type === "mapping") {
    for (const [key, entry] of value.entries) {
      if (isTemplated(key)) report(entry.at, "a key cannot hold an expression; make the whole mapping in one");
      checkStrings(entry.value, report, uses);
    }
  } else if (isTemplated(value.text)) {
    for (const part of sound(value.text, value, report, partsOf) ?? []) {
      if (typeof part !== "string") checkExpression(part.expression, value, report, uses);
      else for (const use of unmarkedIn(part, false, value.at)) uses?.push(use);
    }
  } else {
    for (const use of unmarkedIn(value.text, true, value.at)) uses?.push(use);
  }
}

/** Any JSON value, whose strings may hold expressions. */
export const template: Field<Template> = {
  ...payload,
  read(value, what, report, uses) {
    const json = payload.read(value, what, report);
    if (json !== undefined) checkStrings(value, report, uses);
    return json;
  },
};

/** For what a person reads. */
export const textTemplate: Field<Template> = {
  ...template,
  read(value, what, report, uses) {
    if ("text" in value && value.type !== "null" && value.text.trim() !== "") {
      return template.read({ ...value, type: "string" }, what, report, uses);
    }
    return refuse(
      value,
      what,
      'give text, in quotes if it holds ": "; other fields go beside it, not under it',
      report,
    );
  },
  schema: { type: "string" },
};

/** Where nothing but an expression can be meant, the `${{ }}` around it may be left out. */
function readExpression(
  value: Value,
  what: string,
  report: Report,
  uses: Use[] | undefined,
  isTest: boolean,
): Expression | undefined {
  if (value.type !== "string" && value.type !== "boolean") {
    return refuse(value, what, "give an expression, in quotes if it begins with a bracket", report);
  }
  let source = value.type === "boolean" ? value.text.toLowerCase() : value.text.trim();
  if (isTemplated(source)) {
    const parts = sound(source, value, report, partsOf);
    if (!parts) return undefined;
    const sole = soleExpression(parts);
    if (!sole) return report(value.at, `${what} is ${shown(value)}; put all of it inside one "${opening} }}"`);
    source = sole.expression;
  }
  checkExpression(source, value, report, uses, isTest);
  return source;
}

/** One that gives true or false. */
export const expression: Field<Expression> = {
  read: (value, what, report, uses) => readExpression(value, what, report, uses, true),
  write: (source) => JSON.stringify(isTemplated(source) ? marked(source) : source),
  schema: { type: ["string", "boolean"] },
};

/** One that gives a number. */
export const formula: Field<Expression> = {
  ...expression,
  read: (value, what, report, uses) => readExpression(value, what, report, uses, false),
  schema: { type: "string" },
};

/** A list, or an expression that gives one. */
export const items: Field<Template> = {
  ...template,
  read(value, what, report, uses) {
    if (value.type === "list") return template.read(value, what, report, uses);
    if (value.type !== "string") return refuse(value, what, "give a list, or an expression that gives one", report);
    const source = readExpression(value, what, report, uses, false);
    return source === undefined ? undefined : JSON.stringify(marked(source));
  },
  schema: { type: ["array", "string"] },
};

/** The field's own value, or a string with expressions, whose result can only be checked when there is one. */
export function orExpression<T>(field: Field<T>): Field<T | string> {
  return {
    read(value, what, report, uses) {
      if (value.type !== "string") return field.read(value, what, report, uses);
      const found = isTemplated(value.text) ? value.text : field.read(value, what, report, uses);
      // A capability's name has dots of its own, as `item.done` does.
      const isPlainCapability = (field as Field<unknown>) === capability && !isTemplated(value.text);
      if (typeof found === "string" && !isPlainCapability) checkStrings(value, report, uses);
      return found;
    },
    write: (value) => (isTemplated(value) ? JSON.stringify(value) : field.write(value as T)),
    schema: { anyOf: [field.schema, { type: "string", pattern: "\\$\\{\\{" }] },
  };
}

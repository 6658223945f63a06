import { isTemplated } from "../expressions/template.ts";
import type { Report } from "../source/problems.ts";
import { shown, type Value } from "../source/tree.ts";
import type { Use } from "./uses.ts";

/** One type of value in a file: how it is read, how it is written back, and what editors are told of it. */
export interface Field<T> {
  /**
   * `what` names the value in messages. Undefined means that it was reported, or that it says nothing. What its
   * expressions read is added to `uses`, for the fields around it to account for.
   */
  read(value: Value, what: string, report: Report, uses?: Use[]): T | undefined;
  /** YAML that reads as the same value: text for one line, or lines for a block. */
  write(value: T): string | string[];
  /** JSON Schema for the usual spelling. `read` may take others too. */
  schema: Record<string, unknown>;
}

export type ValueOf<F> = F extends Field<infer T> ? T : never;

/** Reports a value with the next step. */
export function refuse(value: Value, what: string, advice: string, report: Report): undefined {
  const cause = value.type === "string" && isTemplated(value.text) ? ", and cannot be an expression" : "";
  return report(value.at, `${what} is ${shown(value)}${cause}; ${advice}`);
}

/** The text of a string or a number, without the white space round it. Any other value gives none. */
export function textOf(value: Value): string {
  return value.type === "string" || value.type === "number" ? value.text.trim() : "";
}

/** A field's lines in a block. */
export function linesOf(key: string, written: string | string[]): string[] {
  if (typeof written === "string") return [`${key}: ${written}`];
  return written.length > 0 ? [`${key}:`, ...written.map((line) => `  ${line}`)] : [`${key}: {}`];
}

/** With what an editor shows for it. */
export function described<F extends Field<unknown>>(description: string, field: F): F {
  return { ...field, schema: { description, ...field.schema } };
}

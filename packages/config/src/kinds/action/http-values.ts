// The named values of a request: its path parameters, query, headers and cookies.
import { quote } from "@agent-reach/protocol";
import { isTemplated, marked } from "../../expressions/template.ts";
import { template } from "../../fields/expressions.ts";
import { type Field, linesOf, refuse } from "../../fields/field.ts";
import { name } from "../../fields/scalars.ts";
import type { Report } from "../../source/problems.ts";
import type { Entry, Value } from "../../source/tree.ts";
import type { Template } from "../../workflows.ts";
import { isCredentialName, literalCredential } from "./http-auth-names.ts";

const maxNames = 256;

export const token: Field<string> = {
  ...name,
  read(value, what, report) {
    const given = name.read(value, what, report);
    if (given === undefined || /^[\w!#$%&'*+.^`|~-]+$/.test(given)) return given;
    return refuse(value, what, 'use ASCII letters, digits, "-" and "_", with no space or ":"', report);
  },
};

/** They say where a request goes and where it ends. */
const framing = /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te|trailer)$/i;

export const headerName: Field<string> = {
  ...token,
  read(value, what, report) {
    const given = token.read(value, what, report);
    if (/^cookie$/i.test(given ?? "")) return refuse(value, what, 'give each under "cookies", or "auth"', report);
    return framing.test(given ?? "") ? refuse(value, what, "the bridge sets it, so remove it", report) : given;
  },
};

/** The input's field of that name, if it has one. */
const fieldNamed = (key: string): Template =>
  JSON.stringify(marked(/^[a-z_]\w*$/i.test(key) ? `input.?${key}` : `input[?${JSON.stringify(key)}]`));

function entriesOf(value: Value, what: string, report: Report): [key: Value, given?: Entry][] | undefined {
  if (value.type === "list") return value.items.map((item) => [item]);
  if (value.type === "mapping") {
    return [...value.entries].map(([text, entry]) => [
      { type: "string", text, at: entry.at, size: 0, depth: 0 },
      entry,
    ]);
  }
  return refuse(value, what, "give names and values, or a list of the input's fields, as in [status, limit]", report);
}

/** Templates by name, in the file's order. A list of names is short for the input's fields of those names. */
export function namedValues(key: Field<string>): Field<Record<string, Template>> {
  return {
    read(value, what, report, uses) {
      const entries = entriesOf(value, what, report) ?? [];
      if (entries.length > maxNames) {
        return report(value.at, `${what} has ${entries.length} names, and the limit is ${maxNames}`);
      }
      const members = entries.flatMap(([written, entry]) => {
        const found = key.read(written, `a name in ${what}`, report);
        if (found === undefined) return [];
        const which = `${quote(found)} in ${what}`;
        const given = entry ? template.read(entry.value, which, report, uses) : fieldNamed(found);
        if (given === undefined) return [];
        if (isCredentialName(found, what) && !isTemplated(given)) report(written.at, literalCredential(which));
        return [[found, given] as const];
      });
      return members.length > 0 ? Object.fromEntries(members) : undefined;
    },
    write(members) {
      const all = Object.entries(members);
      if (all.every(([each, given]) => given === fieldNamed(each))) {
        return `[${all.map(([each]) => key.write(each)).join(", ")}]`;
      }
      return all.flatMap(([each, given]) => linesOf(key.write(each) as string, given));
    },
    schema: {
      anyOf: [
        { type: "object", maxProperties: maxNames },
        { type: "array", items: key.schema, maxItems: maxNames },
      ],
    },
  };
}

import { maxJsonDepth } from "@agent-reach/protocol";
import type { Report } from "../source/problems.ts";
import { tooDeep, type Value } from "../source/tree.ts";
import { type Field, refuse } from "./field.ts";

const jsonNumber = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** Any JSON value, as text in which each number has the digits that the file gave it. */
export const payload: Field<string> = {
  read(value, what, report) {
    if (value.type === "null" && value.text === "") return refuse(value, what, "give a value, or write null", report);
    return value.depth > maxJsonDepth ? report(value.at, tooDeep) : jsonOf(value, what, report);
  },
  // JSON is YAML.
  write: (json) => json,
  schema: {},
};

function jsonOf(value: Value, what: string, report: Report): string {
  switch (value.type) {
    case "mapping": {
      const members = [...value.entries].map(
        ([key, entry]) => `${JSON.stringify(key)}:${jsonOf(entry.value, what, report)}`,
      );
      return `{${members.join(",")}}`;
    }
    case "list":
      return `[${value.items.map((item) => jsonOf(item, what, report)).join(",")}]`;
    case "string":
      return JSON.stringify(value.text);
    case "boolean":
      return value.text.toLowerCase();
    case "null":
      return "null";
    case "number":
      // Such as 007, 0x1F and .inf, which may as well be meant as text.
      if (!jsonNumber.test(value.text)) {
        refuse(value, `a number in ${what}`, "write it as JSON would, or put it in quotes if it is text", report);
      }
      return value.text;
  }
}

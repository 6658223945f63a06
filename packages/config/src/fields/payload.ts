import { defaultLimits, maxJsonDepth } from "@agent-reach/protocol";
import type { Report } from "../source/problems.ts";
import { cutByComma, tooDeep, type Value } from "../source/tree.ts";
import { type Field, refuse } from "./field.ts";

const jsonNumber = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** The default, and not the setting, so that a file that one mesh takes is taken by all. */
const maxBytes = defaultLimits.maxInlinePayloadBytes;

/** Any JSON value, as text in which each number has the digits that the file gave it. */
export const payload: Field<string> = {
  read(value, what, report) {
    if (value.depth > maxJsonDepth) return report(value.at, tooDeep);
    const json = jsonOf(value, what, report);
    const bytes = Buffer.byteLength(json);
    if (bytes <= maxBytes) return json;
    return report(value.at, `${what} is ${bytes} bytes as JSON, and the limit is ${maxBytes}; shorten it`);
  },
  // JSON is YAML.
  write: (json) => json,
  schema: {},
};

function jsonOf(value: Value, what: string, report: Report): string {
  switch (value.type) {
    case "mapping": {
      const members = [...value.entries].map(([key, entry]) => {
        if (entry.afterComma) report(entry.at, cutByComma(key));
        return `${JSON.stringify(key)}:${entry.afterComma ? "null" : jsonOf(entry.value, what, report)}`;
      });
      return `{${members.join(",")}}`;
    }
    case "list":
      return `[${value.items.map((item) => jsonOf(item, what, report)).join(",")}]`;
    case "string":
      return JSON.stringify(value.text);
    case "boolean":
      return value.text.toLowerCase();
    case "null":
      // `{a:1}` holds a key with no value, which nobody means.
      if (value.text === "") report(value.at, `a value is missing in ${what}; put one after ": ", or write null`);
      return "null";
    case "number":
      // Such as 007, 0x1F and .inf, which may as well be meant as text.
      if (!jsonNumber.test(value.text)) {
        refuse(value, `a number in ${what}`, "write it as JSON would, or put it in quotes if it is text", report);
      }
      return value.text;
  }
}

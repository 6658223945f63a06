import { checkName, maxNameBytes, messageOf, priorities } from "@agent-reach/protocol";
import { isTemplated } from "../expressions/template.ts";
import type { ByPriority } from "../policies.ts";
import { folded, listed, nearest } from "../source/problems.ts";
import { type Field, refuse, textOf } from "./field.ts";
import { mapping } from "./mapping.ts";

export function wholeNumber(least: number, most: number): Field<number> {
  return {
    read(value, what, report) {
      const text = textOf(value);
      // "1.000" is a thousand to some people, so only "1.0" and "1.00" pass for whole.
      const number = /^\+?\d+(_\d+)*(\.00?)?$/.test(text) ? Number(text.replaceAll("_", "")) : Number.NaN;
      if (number >= least && number <= most) return number;
      return refuse(value, what, `give a whole number from ${least} to ${most}, in digits alone`, report);
    },
    write: String,
    schema: { type: "integer", minimum: least, maximum: most },
  };
}

export function choice<Choice extends string>(choices: readonly Choice[]): Field<Choice> {
  return {
    read(value, what, report) {
      const text = textOf(value);
      const word = folded(text).replaceAll(" ", "");
      const found = choices.find((known) => folded(known) === word);
      if (found) return found;
      const near = nearest(text, choices);
      return refuse(value, what, `${near ? `did you mean "${near}"? Give` : "give"} ${listed(choices, "or")}`, report);
    },
    write: String,
    schema: { enum: choices },
  };
}

/** A name that looks like a number is taken as it is written: `1.10` stays so. */
export const name: Field<string> = {
  read(value, what, report) {
    if (value.type !== "string" && value.type !== "number") return refuse(value, what, "give one name", report);
    const { text } = value;
    if (isTemplated(text)) return refuse(value, what, "give the name itself", report);
    try {
      checkName(what, text);
    } catch (error) {
      return report(value.at, messageOf(error));
    }
    // Such a name would match nothing, and look right.
    if (/^[\s\p{Cf}]|[\s\p{Cf}]$/u.test(text)) {
      return refuse(value, what, "remove the space or invisible character at its start or end", report);
    }
    if (/^[“”„‘’].*[“”‘’]$/.test(text)) return refuse(value, what, "use straight quotes, or none", report);
    return text;
  },
  write: (text) => (/^(?!(true|false|null)$)\p{L}[\p{L}\p{N}._/-]*$/iu.test(text) ? text : JSON.stringify(text)),
  schema: { type: "string", minLength: 1, maxLength: maxNameBytes },
};

/** Names in no order. One alone needs no brackets. */
export function names(most: number, each: Field<string> = name): Field<string[]> {
  return {
    read(value, what, report) {
      const items = value.type === "list" ? value.items : [value];
      if (items.length > most) return report(value.at, `${what} has ${items.length} names, and the limit is ${most}`);
      const found = items.flatMap(
        (item) => each.read(item, value === item ? what : `an item of ${what}`, report) ?? [],
      );
      return found.length > 0 ? [...new Set(found)].sort() : undefined;
    },
    write: (list) => `[${list.map(name.write).join(", ")}]`,
    schema: { type: "array", items: name.schema, maxItems: most },
  };
}

/** One number for every priority, or a number for each of some. */
export function byPriority(number: Field<number>): Field<ByPriority> {
  const each = mapping({ high: number, normal: number, low: number });
  return {
    read(value, what, report) {
      if (value.type === "mapping") return each.read(value, what, report);
      const all = number.read(value, what, report);
      return all === undefined ? undefined : { high: all, normal: all, low: all };
    },
    write: (value) => (priorities.every((level) => value[level] === value.high) ? `${value.high}` : each.write(value)),
    schema: { oneOf: [number.schema, each.schema] },
  };
}

export const capability: Field<string> = {
  ...name,
  read(value, what, report) {
    const given = name.read(value, what, report);
    if (!given?.includes("*")) return given;
    return refuse(value, what, "patterns are not supported, so name one capability in full", report);
  },
};

export const flag: Field<boolean> = {
  read(value, what, report) {
    const text = value.type === "boolean" ? value.text : textOf(value);
    if (/^(true|yes|on)$/i.test(text)) return true;
    return /^(false|no|off)$/i.test(text) ? false : refuse(value, what, "give true or false", report);
  },
  write: String,
  schema: { type: "boolean" },
};

export function decimal(least: number, most: number): Field<number> {
  const write = (number: number): string => (number < 1e-6 ? number.toFixed(9).replace(/\.?0+$/, "") : `${number}`);
  return {
    read(value, what, report) {
      const text = textOf(value);
      const number = /^\+?(\d+(_\d+)*(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text)
        ? Number(text.replaceAll("_", ""))
        : Number.NaN;
      if (number >= least && number <= most) return number;
      return refuse(value, what, `give a number from ${write(least)} to ${most}, with "." before a fraction`, report);
    },
    write: String,
    schema: { type: "number", minimum: least, maximum: most },
  };
}

/** A bare 1 could be one in a hundred or all, so the sign is needed. */
export const percentage: Field<number> = {
  read(value, what, report) {
    const percent = Number(/^(\d+(?:\.\d{1,4})?)\s*[%％]$/.exec(textOf(value))?.[1]);
    if (percent <= 100) return percent;
    return refuse(value, what, `give a share from 0% to 100%${percent > 100 ? "" : ", with its sign"}`, report);
  },
  write: (percent) => `${percent}%`,
  schema: { type: "string", pattern: "^\\d+(\\.\\d{1,4})?%$" },
};

/** Any scalar, as it is written. */
export function text(maxBytes: number): Field<string> {
  return {
    read(value, what, report) {
      if (!("text" in value) || value.type === "null") {
        return refuse(value, what, 'give text, in quotes if it holds ": " or begins with a bracket', report);
      }
      const bytes = Buffer.byteLength(value.text);
      if (bytes <= maxBytes) return value.text;
      return report(value.at, `${what} is ${bytes} bytes, and the limit is ${maxBytes}; shorten it`);
    },
    write: (given) => JSON.stringify(given),
    schema: { type: "string" },
  };
}

import { pointerKeys } from "@agent-reach/protocol";
import { type Field, refuse, textOf } from "./field.ts";

const step = /\.?(?:\[(\*|\d*)\]|\[("(?:[^"\\]|\\.)*")\]|([^.[\]]+))/y;
const maxPathLength = 256;

/**
 * The keys that lead to a field of a payload, such as `card.number`, `items[*].pin`, `**.password` or `["a.b"]`. A JSON
 * Pointer and a leading `$.` are read too.
 */
export const fieldPath: Field<{ keys: string[] }> = {
  read(value, what, report) {
    const text = textOf(value);
    const keys = text.length > maxPathLength ? undefined : keysOf(text);
    // A path that matches nothing would hide nothing, and look right.
    if (keys?.length && keys.every((key) => /^\*\*?$|^[^*,]+$/.test(key) && key === key.trim())) return { keys };
    const advice = 'give one path, such as card.number or "items[*].pin"; "*" is any one key, and "**" any depth';
    return refuse(value, what, advice, report);
  },
  write: ({ keys }) =>
    JSON.stringify(keys.map((key) => (/^[/$]|[.[\]]/.test(key) ? `[${JSON.stringify(key)}]` : key)).join(".")),
  schema: { type: "string", minLength: 1, maxLength: maxPathLength },
};

function keysOf(given: string): string[] | undefined {
  if (given.startsWith("/")) return pointerKeys(given);
  const text = given.replace(/^\$\.\./, "**.").replace(/^\$(?=[.[])/, "");
  if (text.includes("${{")) return undefined;
  const keys: string[] = [];
  for (step.lastIndex = 0; step.lastIndex < text.length; ) {
    const [found, index, quoted, plain] = step.exec(text) ?? [];
    if (found === undefined) return undefined;
    keys.push(plain ?? (quoted ? quoted.slice(1, -1).replace(/\\(.)/g, "$1") : index || "*"));
  }
  return keys;
}

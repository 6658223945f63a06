// Users' text as Python source.
import { literal, oneLine } from "../text.ts";

/** JSON's escapes are Python's too. */
export const pythonString = (text: string): string => literal(text);

/** A comment and its line end. It is quoted, and has no other "#", so that no checker takes it for a directive. */
export function comment(text: unknown, indent: string): string {
  if (typeof text !== "string" || text.trim() === "") return "";
  return `${indent}# ${pythonString(oneLine(text)).replaceAll("#", "\\x23")}\n`;
}

/** Only letters that Python 3.10 knows, whose Unicode is older than Node's. */
const word =
  /(?:(?=\p{L})[A-Za-z\u00c0-\u024f\u0386-\u052f\u05d0-\u05ea\u0620-\u064a\u3041-\u30ff\u4e00-\u9fa5\uac00-\ud7a3]|\d)+/gu;

/** As part of a class's name, in the normal form in which Python compares names. It may be empty. */
export function pascalCase(text: string): string {
  const words = text.normalize("NFKC").match(word) ?? [];
  return words.map((one) => one.replace(/^[a-z]/, (first) => first.toUpperCase())).join("");
}

/** A module's declarations, in an order in which they can be run. */
export class Declarations {
  readonly statements: string[] = [];
  readonly #taken = new Set<string>();
  readonly #repeats = new Map<string, number>();

  /** `wanted`, or that with a number. */
  reserve(wanted: string): string {
    let name = wanted;
    while (this.#taken.has(name)) {
      const number = (this.#repeats.get(wanted) ?? 1) + 1;
      this.#repeats.set(wanted, number);
      name = `${wanted}${number}`;
    }
    this.#taken.add(name);
    return name;
  }

  alias(name: string, type: string): string {
    this.statements.push(`${name}: TypeAlias = ${type}\n`);
    return name;
  }

  /** By the call, since a class could not hold a key such as "from" or "a-b". */
  typedDict(name: string, members: string): string {
    this.statements.push(`${name} = TypedDict("${name}", {\n${members}})\n`);
    return name;
  }
}

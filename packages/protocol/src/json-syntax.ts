// Checks JSON and builds nothing. `JSON.parse` can take forty times the size of its text, as for `[[[[` or `[{},{},`.
import { maxJsonDepth } from "./limits.ts";

export type JsonFault = "too deep" | { position: number };

const scalar = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
/** One pattern for a whole string would overflow on a long one. */
const plainRun = /[ !#-[\]-\uffff]*/y;
const escaped = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;

export function jsonFaultIn(text: string): JsonFault | undefined {
  let at = 0;
  let tooDeep = false;

  function matches(pattern: RegExp): boolean {
    pattern.lastIndex = at;
    if (!pattern.test(text)) return false;
    at = pattern.lastIndex;
    return true;
  }

  function skipSpace(): void {
    while (text[at] === " " || text[at] === "\n" || text[at] === "\r" || text[at] === "\t") at++;
  }

  function takes(mark: string): boolean {
    skipSpace();
    if (text[at] !== mark) return false;
    at++;
    return true;
  }

  function restOfString(): boolean {
    while (matches(plainRun) && matches(escaped));
    return text[at] === '"' && takes('"');
  }

  function members(close: "]" | "}", depth: number): boolean {
    tooDeep = depth > maxJsonDepth;
    if (tooDeep) return false;
    if (takes(close)) return true;
    do {
      if (close === "}" && !(takes('"') && restOfString() && takes(":"))) return false;
      if (!value(depth)) return false;
    } while (takes(","));
    return takes(close);
  }

  function value(depth: number): boolean {
    if (takes('"')) return restOfString();
    if (takes("{")) return members("}", depth + 1);
    return takes("[") ? members("]", depth + 1) : matches(scalar);
  }

  const isWhole = value(0);
  if (isWhole) skipSpace();
  if (tooDeep) return "too deep";
  return isWhole && at === text.length ? undefined : { position: at };
}

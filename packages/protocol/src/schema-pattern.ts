import { setFlagsFromString } from "node:v8";

const needsUnicode = /\\[pP]\{|\\u\{|\p{Cs}|[\u{10000}-\u{10ffff}]/u;
/** What could match half of a surrogate pair, and so miscount outside Unicode mode. */
const matchesAnyCharacter = /(?<!\\)\.|\[\^|\\[DSW]/;
const astral = /[\ud800-\udfff]/;

/**
 * Compiles a schema's pattern. An everyday one such as `^(\w+\s?)*$` can backtrack for minutes on a short input, and
 * would stop every task of the replica. V8 can switch to a linear engine then, but not in Unicode mode, so that mode
 * is used only where it could change the answer.
 */
export function compilePattern(source: string): { test(text: string): boolean; toString(): string } {
  setFlagsFromString("--enable-experimental-regexp-engine-on-excessive-backtracks");
  if (needsUnicode.test(source)) return new RegExp(source, "u");
  const plain = new RegExp(source);
  const unicode = matchesAnyCharacter.test(source) ? inUnicodeMode(source) : undefined;
  return unicode
    ? { test: (text) => (astral.test(text) ? unicode : plain).test(text), toString: () => `${plain}` }
    : plain;
}

/** Other languages' patterns often hold escapes, such as `\_`, that Unicode mode forbids. */
function inUnicodeMode(source: string): RegExp | undefined {
  try {
    return new RegExp(source, "u");
  } catch {
    return undefined;
  }
}

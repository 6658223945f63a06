import { setFlagsFromString } from "node:v8";
import { mayTakeLong } from "./schema-effort.ts";

const needsUnicode = /\\[pP]\{|\\u\{|\p{Cs}|[\u{10000}-\u{10ffff}]/u;
/** What could match half of a surrogate pair, and so miscount outside Unicode mode. */
const matchesAnyCharacter = /(?<!\\)\.|\[\^|\\[DSW]/;
const astral = /[\ud800-\udfff]/;

interface Matcher {
  test(text: string): boolean;
  toString(): string;
}

/**
 * Compiles a schema's pattern. An everyday one such as `^(\w+\s?)*$` can backtrack for minutes on a short input, and
 * would stop every task of the replica. V8 can switch to a linear engine then, but not in Unicode mode, so that mode
 * is used only where it could change the answer. A match that the linear engine cannot take over runs under a timer.
 */
export function compilePattern(source: string): Matcher {
  setFlagsFromString("--enable-experimental-regexp-engine");
  setFlagsFromString("--enable-experimental-regexp-engine-on-excessive-backtracks");
  if (needsUnicode.test(source)) return timed(new RegExp(source, "u"));
  const plain = withFlag(source, "l") ? new RegExp(source) : timed(new RegExp(source));
  // Other languages' patterns often hold escapes, such as `\_`, that Unicode mode forbids.
  const inUnicodeMode = matchesAnyCharacter.test(source) && withFlag(source, "u");
  if (!inUnicodeMode) return plain;
  const unicode = timed(inUnicodeMode);
  return { test: (text) => (astral.test(text) ? unicode : plain).test(text), toString: () => `${plain}` };
}

/** As many as V8 allows before it turns to the linear engine. */
const freeBacktracks = 50_000;

/**
 * The length below which no text can make a pattern slow. Unless a group repeats, a match can only choose where it
 * starts, how far each repeat goes, and one way or the other at each `|` and `?`. Escaped marks count too, which is safe.
 */
function harmlessLength(source: string): number {
  if (/\)[*+{]/.test(source)) return 0;
  const count = (marks: RegExp): number => source.match(marks)?.length ?? 0;
  return (freeBacktracks / 2 ** count(/[|?]/g)) ** (1 / (1 + count(/[*+]|,\d*}/g))) - 1;
}

function timed(pattern: RegExp): Matcher {
  const harmless = harmlessLength(pattern.source);
  return {
    test(text) {
      if (text.length >= harmless) mayTakeLong();
      return pattern.test(text);
    },
    toString: () => `${pattern}`,
  };
}

function withFlag(source: string, flag: "l" | "u"): RegExp | undefined {
  try {
    return new RegExp(source, flag);
  } catch {
    return undefined;
  }
}

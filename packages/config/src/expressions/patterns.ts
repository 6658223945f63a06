// Regular expressions run on V8's linear engine, which refuses what it cannot match without backtracking.
import { setFlagsFromString } from "node:v8";
import { messageOf } from "@agent-reach/protocol";
import { remembered } from "./cache.ts";
import { Fault } from "./fault.ts";

export interface Pattern {
  regExp: RegExp;
  /** The most places in the pattern that a match can be at, at one character of the text. */
  width: number;
}

const maxLength = 1000;
const maxWidth = 4000;
/** The engine's own limit on the copies that it makes of a group. */
const maxGroupRepeats = 16;

/** One character's worth of pattern, or a mark, with the count in braces that follows it. */
const piece = /(\\x[\da-f]{2}|\\u[\da-f]{4}|\\.|\[(?:\\.|[^\]\\])*\]|.)(?:\{(\d+)(,?)(\d*)\}\??)?/gis;

export const patternOf: (source: string) => Pattern = remembered((source) => {
  if (source.length > maxLength) throw new Fault(`a pattern may have ${maxLength} characters at most`);
  if (/^\(\?[a-z]+[):]/.test(source)) {
    throw new Fault("a pattern cannot set flags; to ignore case, write text.lowerAscii().matches(...)");
  }
  // JavaScript would take these for plain letters, and match nothing without a word.
  if (/\\[pPAzQ]|\[\[:/.test(source.replaceAll("\\\\", ""))) {
    throw new Fault("a pattern cannot hold \\p, \\A, \\z, \\Q or [[:class:]]; use ^, $ and ranges such as [a-z]");
  }
  try {
    new RegExp(source);
  } catch (error) {
    throw new Fault(`the pattern is not valid:${messageOf(error).split(":").at(-1)?.toLowerCase()}`);
  }
  const { written, width } = withCountsWrittenOut(source);
  setFlagsFromString("--enable-experimental-regexp-engine");
  try {
    // Later engines take lookbehinds, and all replicas must agree.
    if (!/(?<!\\)\(\?<[=!]/.test(source)) return { regExp: new RegExp(written, linearFlag), width };
  } catch {
    // It is valid, so it is not linear.
  }
  throw new Fault(
    `a pattern must run in linear time: no back references, no lookarounds, and at most ${maxGroupRepeats} repeats of a group`,
  );
});

const linearFlag: string = "l";

/** The engine refuses counts over 16, as in `[0-9a-f]{32}`, but takes the same thing written out. */
function withCountsWrittenOut(source: string): { written: string; width: number } {
  let width = 0;
  let copies = /\)\+/.test(source) ? 2 : 1;
  const written = source.replace(piece, (whole, atom: string, least?: string, comma?: string, most?: string) => {
    const count = Number(most || least || 1);
    width += atom === ")" ? 1 : count;
    if (width > maxWidth) throw new Fault(`a pattern may stand for ${maxWidth} characters at most; lower its counts`);
    if (atom === ")") copies = Math.min(maxGroupRepeats, copies * Math.max(count, 1));
    if (least === undefined || atom === ")") return whole;
    const tail = comma && !most ? `${atom}*` : `${atom}?`.repeat(count - Number(least));
    return `(?:${atom.repeat(Number(least))}${tail})`;
  });
  return { written, width: width * copies };
}

import { ReachError } from "@agent-reach/protocol";

/** Gives the first passage of a text that has what is sought. */
export type Finder = (text: string) => string | undefined;

/** The digits in an id or a digest are no figure. */
const identifier = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=\d{0,15}[a-f])[\da-f]{16,128}/.source;
const whole = /[1-9]\d{0,2}(?:[,_'’\u00a0\u2009\u202f]\d{3}){1,20}(?!\d)|\d+|(?<![\p{L}\d.])(?=\.\d)/u.source;
const figures = new RegExp(`${identifier}|(${whole})(?:\\.(\\d+))?(?:e([+-]?\\d{1,3})(?![\\da-z]))?`, "giu");

// A figure is compared as "open value middle spelling close". The marks are noncharacters, which no text should hold.
const [open, middle, close] = ["\uFDD0", "\uFDD1", "\uFDD2"];
const marks = /[\uFDD0-\uFDD2]/g;
const spellings = new RegExp(`${middle}[^${close}]*`, "g");
const values = new RegExp(`${open}[^${middle}]*${middle}|${close}`, "g");

const charactersAround = 30;
/** A `replace` holds all its matches at once, which for 64 MiB of numbers is 4 GB, so a text is taken in pieces. */
export const pieceCharacters = 64 * 1024;
/** How much longer than it was typed a phrase can be, by its spaces and figures, and be found across two pieces. */
const slackCharacters = 4096;
/** A piece begins at one of these, which no figure or identifier holds. */
const joint = /[^\w.,'’+\-\u00a0\u2009\u202f０-９\p{M}]/gu;

/** Case and the width of spaces do not count. A figure matches one of the same value, and never a part of another. */
export function finderOf(sought: string): Finder {
  if (sought.trim() === "") throw new ReachError("INVALID_ARGUMENT", "--find is empty; give a figure or a phrase");
  const source = withValues(sought.trim())
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(spellings, `${middle}[^${close}]*`)
    .replace(/\s+/g, "\\s+");
  // The last part keeps a mark such as "-" from being found within a value.
  const pattern = new RegExp(`${source}(?![\\de-]*${middle})`, "iu");
  const findIn: Finder = (text) => {
    const marked = withValues(text);
    const match = pattern.exec(marked);
    if (!match) return undefined;
    const before = marked.slice(0, match.index).replace(values, "");
    const after = marked.slice(match.index + match[0].length).replace(values, "");
    const start = before.length > charactersAround ? `…${before.slice(-charactersAround)}` : before;
    const end = after.length > charactersAround ? `${after.slice(0, charactersAround)}…` : after;
    return `${start}${match[0].replace(values, "")}${end}`.replace(/\p{Cs}/gu, "").replace(/\s+/g, " ");
  };
  return (text) => {
    for (let from = 0; from < text.length; ) {
      const next = jointFrom(text, from + pieceCharacters);
      const passage = findIn(text.slice(from, jointFrom(text, next + sought.length + slackCharacters)));
      if (passage !== undefined) return passage;
      from = next;
    }
    return undefined;
  };
}

function jointFrom(text: string, at: number): number {
  joint.lastIndex = at;
  return joint.exec(text)?.index ?? text.length;
}

/** JSON text with its escapes read, and a space after each comma of its own, so that [4,200] is two figures. */
export function readable(json: string): string {
  let inString = false;
  const read = (token: string): string => {
    if (token === '"') inString = !inString;
    if (token === ",") return inString ? token : ", ";
    return token === '"' ? token : JSON.parse(`"${token}"`);
  };
  const pieces = json.match(/(?:\\u.{4}|\\.|[^\\]{1,256}){1,256}/g) ?? [];
  return pieces.map((piece) => piece.replace(/\\u.{4}|\\.|[",]/g, read)).join("");
}

function withValues(text: string): string {
  return text
    .replace(marks, "\uFFFD")
    .normalize("NFC")
    .replace(/[０-９]/g, (digit) => digit.normalize("NFKC"))
    .replace(figures, (spelling, integer?: string, fraction = "", exponent = "0") =>
      integer === undefined ? spelling : open + valueIn(integer, fraction, exponent) + middle + spelling + close,
    );
}

/** Significant digits and a power of ten, since a double would make neighbouring long figures equal. */
function valueIn(integer: string, fraction: string, exponent: string): string {
  const digits = (integer.replace(/\D/g, "") + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return end === 0 ? "0" : `${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}`;
}

// Ways to spoil what is valid. Noise alone would never get past a parser's first check.
import fc from "fast-check";

/** Each means something to some layer: a parser, JavaScript, SQL, Lua, a subject or a URL. */
export const oddTexts = [
  ...["", " ", "\0", "a\0b", "\n", "\r\n", "\t", "\u001b[2J", "\u2028", "\ufeff", "\ud800", "\udc00x", "😀", "译", "İ"],
  ...[...`"'\\/%.*>:;,=@#&|!?-_$(){}[]<~+^`, "..", "**", "%00", "%zz", "%ED%A0%80", "\\u0000", "\\ud800", "${{", "}}"],
  ...["0", "-1", "-0", "1.5", "1e400", "0x10", "٣", "NaN", "Infinity", "2147483648", "9007199254740993"],
  ...["8640000000000001", "9223372036854775808", "9".repeat(400), "null", "true", "[]", "{}"],
  ...["__proto__", "constructor", "toString", "reach.step", "(other)", "x".repeat(257), "译".repeat(3000)],
];
export const oddText = fc.constantFrom(...oddTexts);

const nested = (depth: number) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
const oddValue = fc.oneof(
  oddText,
  fc.constantFrom(undefined, null, true, false, 0, -1, 0.5, 2 ** 31, 2 ** 53 - 1, -(2 ** 53) + 1, 1e19, 1e308),
  fc.constantFrom([], {}, [null], [[]], [""], [{}], { "": null }, { toString: 1 }, { $ref: "#" }, nested(200)),
  oddText.map((text) => [text]),
  oddText.map((text) => ({ [text]: text })),
);

type Spoil<Value> = (valid: Value) => Value;
const place = fc.noBias(fc.nat());

/** Words, numbers and single marks, so that an edit often leaves the syntax whole. */
const piecesOf = (text: string): string[] => text.match(/\w+|\W/gu) ?? [""];

const pieceEdit = fc.oneof(
  oddText.map((odd) => () => odd),
  oddText.map((odd) => (piece: string) => piece + odd),
  fc.constantFrom(0, 2, 300).map((times) => (piece: string) => piece.repeat(times).slice(0, 20_000)),
  place.map((at) => (_piece: string, all: string[]) => all[at % all.length]),
);

const textEdit: fc.Arbitrary<Spoil<string>> = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.tuple(place, pieceEdit).map(([at, edit]) => (text) => {
      const pieces = piecesOf(text);
      return pieces.with(at % pieces.length, edit(pieces[at % pieces.length], pieces)).join("");
    }),
  },
  { weight: 1, arbitrary: place.map((at) => (text) => text.slice(0, at % (text.length + 1))) },
);

/** Gives a copy in which one member, at any depth, has an odd value, another member's value, or an odd name. */
const valueEdit: fc.Arbitrary<Spoil<unknown>> = fc
  .tuple(place, place, fc.constantFrom("odd", "odd", "edited", "other", "renamed"), oddValue, oddText, textEdit)
  .map(([at, from, how, odd, name, edit]) => (valid) => {
    const root = [structuredClone(valid)];
    const members = membersOf(root, 0);
    const [[holder, key], [source, sourceKey]] = [members[at % members.length], members[from % members.length]];
    const value = holder[key];
    if (how === "renamed" && !Array.isArray(holder)) {
      delete holder[key];
      Object.defineProperty(holder, name, { value, enumerable: true, writable: true, configurable: true });
    } else if (how === "edited" && typeof value === "string") holder[key] = edit(value);
    else holder[key] = structuredClone(how === "other" ? source[sourceKey] : odd);
    return root[0];
  });

function membersOf(holder: unknown, depth: number): [object, string][] {
  if (typeof holder !== "object" || holder === null || depth > 16) return [];
  return Object.entries(holder).flatMap(([key, value]) => [[holder, key], ...membersOf(value, depth + 1)]);
}

const several = <Value>(edit: fc.Arbitrary<Spoil<Value>>): fc.Arbitrary<Spoil<Value>> =>
  fc
    .oneof(fc.tuple(edit), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map((edits) => (valid) => edits.reduce((value, next) => next(value), valid));

export const spoilValue = several(valueEdit);

function structureOf(text: string): unknown {
  try {
    return /^[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** JSON mostly stays JSON, also within base64, as in a cursor. */
export const spoilText: fc.Arbitrary<Spoil<string>> = fc
  .tuple(several(textEdit), spoilValue, fc.noBias(fc.nat(3)))
  .map(([asText, asValue, draw]) => {
    const spoil = (text: string): string => {
      if (draw === 0) return asText(text);
      const structure = structureOf(text);
      if (structure) return JSON.stringify(asValue(structure)) ?? "";
      const inner = /^[\w-]{8,}$/.test(text) ? Buffer.from(text, "base64url").toString() : "";
      return /^[ -~]+$/.test(inner) ? Buffer.from(spoil(inner)).toString("base64url") : asText(text);
    };
    return spoil;
  });

export const spoilBytes: fc.Arbitrary<Spoil<Buffer>> = several(
  fc
    .tuple(place, fc.constantFrom(0, 1, 1, 4, Number.POSITIVE_INFINITY), fc.uint8Array({ maxLength: 4 }))
    .map(([at, cut, inserted]) => (bytes) => {
      const from = at % (bytes.length + 1);
      return Buffer.concat([bytes.subarray(0, from), inserted, bytes.subarray(from + cut)]);
    }),
);

/** The words of a JavaScript error, which mean that a message passes on a crash and does not name a cause. */
export const crashWords =
  /Cannot (read|convert|destructure|use 'in')|is not (a function|iterable)|Maximum call stack|Invalid (time value|string length|array length)|\[object Object]/;

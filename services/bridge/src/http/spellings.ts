// Finds given texts however a server has written them back: escaped for URLs, JSON or HTML, in base64, or in hex.
import { eachEscape, unescaped } from "./escapes.ts";

export type Range = readonly [start: number, end: number];

/** As in a URL within a URL within JSON. */
const maxLayers = 3;
/** A shorter piece of base64 or hex turns up by chance. */
const leastEncodedLength = 8;

/** The text, and what is left of it as each layer of escapes is undone. */
function layersOf(text: string): string[] {
  const layers = [text];
  for (let last = text; layers.length <= maxLayers; layers.push(last)) {
    const next = unescaped(last);
    if (next.length === last.length) break;
    last = next;
  }
  return layers;
}

/** The characters of base64 that come from these bytes alone, for each place that they can have in a longer text. */
function base64Within(bytes: Buffer): string[] {
  return [0, 1, 2].map((before) =>
    Buffer.concat([Buffer.alloc(before), bytes])
      .toString("base64")
      .slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3)),
  );
}

export function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const base64 = [bytes.toString("base64"), ...base64Within(bytes)];
  const urlSafe = base64.map((each) => each.replaceAll("+", "-").replaceAll("/", "_"));
  const hex = bytes.toString("hex");
  return [
    // A secret may itself look escaped, and then changes along with the text round it.
    ...[secret, secret.replaceAll(" ", "+"), bytes.toString("latin1")].flatMap(layersOf),
    bytes.toString("base64"),
    ...[...base64, ...urlSafe, hex, hex.toUpperCase()].filter(({ length }) => length >= leastEncodedLength),
  ];
}

/** In order, and apart from each other. */
export function rangesOf(spellings: readonly string[], text: string): Range[] {
  return layersOf(text).reduceRight((deeper: Range[], layer) => {
    const found = deeper.length > 0 ? beforeUnescaping(deeper, layer) : [];
    for (const spelling of spellings) {
      for (let at = layer.indexOf(spelling); at >= 0; at = layer.indexOf(spelling, at + spelling.length)) {
        found.push([at, at + spelling.length]);
      }
    }
    return merged(found);
  }, []);
}

function merged(ranges: Range[]): Range[] {
  const all: [number, number][] = [];
  for (const [start, end] of ranges.sort(([a], [b]) => a - b)) {
    const last = all.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else all.push([start, end]);
  }
  return all;
}

/** Where ranges of the next layer lie in this one. */
function beforeUnescaping(ranges: readonly Range[], layer: string): Range[] {
  const places = ranges.flat();
  let [next, shift] = [0, 0];
  const shiftUpTo = (offset: number): void => {
    for (; next < places.length && (places[next] as number) <= offset; next++)
      places[next] = (places[next] as number) + shift;
  };
  eachEscape(layer, (start, end, point) => {
    shiftUpTo(start - shift);
    shift += end - start - (point > 0xffff ? 2 : 1);
  });
  shiftUpTo(Number.POSITIVE_INFINITY);
  return ranges.map((_, index) => [places[2 * index] as number, places[2 * index + 1] as number]);
}

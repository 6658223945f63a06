// Finds given texts however a server has written them back: escaped for URLs, JSON or HTML, in base64, or in hex.

export type Range = readonly [start: number, end: number];

/** As in a URL within a URL within JSON. */
const maxLayers = 3;
/** A shorter piece of base64 or hex turns up by chance. */
const leastEncodedLength = 8;

const escapes =
  /%[0-7][\da-f]|%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}|%f[0-4](?:%[89ab][\da-f]){3}|\\u[\da-f]{4}|\\["'\\/bfnrt]|&#x[\da-f]{1,4};|&#\d{1,4};|&(?:amp|lt|gt|quot|apos);/gi;

const named: Record<string, string> = {
  ...{ b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" },
  ...{ "amp;": "&", "lt;": "<", "gt;": ">", "quot;": '"', "apos;": "'" },
};

function meaningOf(written: string): string {
  if (written[0] === "%") return Buffer.from(written.replaceAll("%", ""), "hex").toString();
  const [, hex, decimal] = /^(?:\\u|&#x)(\w+)|^&#(\d+)/i.exec(written) ?? [];
  if (hex ?? decimal) return String.fromCharCode(hex ? Number.parseInt(hex, 16) : Number(decimal));
  return named[written.slice(1)] ?? written.slice(1);
}

/** The text, and what is left of it as each layer of escapes is undone. */
function layersOf(text: string): string[] {
  const layers = [text];
  for (let last = text; layers.length <= maxLayers; layers.push(last)) {
    const next = last.replace(escapes, meaningOf);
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
  const matches = layer.matchAll(escapes);
  let next = matches.next().value;
  let shift = 0;
  const placeOf = (offset: number): number => {
    for (; next && next.index - shift < offset; next = matches.next().value) {
      shift += next[0].length - meaningOf(next[0]).length;
    }
    return offset + shift;
  };
  return ranges.map(([start, end]) => [placeOf(start), placeOf(end)]);
}

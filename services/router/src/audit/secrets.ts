export const redacted = "[redacted]";

/** A run this long that a marked value also has is taken for a quotation of it, so one that was cut short is found. */
const runLength = 8;
/** A shorter value is in nearly any text, and hiding it there would only show what it is. */
const leastLength = 3;
/** Each character costs an entry in a set. */
const maxLength = 16 * 1024;
const token = /reach_([0-9a-f]{16}|[a-z]+)_[\w-]{43}/g;

/** The marked values of one task, to be found wherever else they are quoted. */
export class Secrets {
  /** False if some of them could not be read or are too long to look for. Any text may then hold one. */
  readonly known: boolean;
  readonly #runs = new Map<number, Set<string>>();

  constructor(values: readonly string[] | undefined) {
    this.known = values !== undefined && values.reduce((sum, value) => sum + value.length, 0) <= maxLength;
    if (!this.known) return;
    for (const spelling of new Set(values?.filter(({ length }) => length >= leastLength).flatMap(spellingsOf))) {
      const length = Math.min(spelling.length, runLength);
      const runs = this.#runs.get(length) ?? new Set();
      for (let at = 0; at + length <= spelling.length; at++) runs.add(spelling.slice(at, at + length));
      this.#runs.set(length, runs);
    }
  }

  /** Calls `found` with the bounds of each quotation. They may overlap. */
  find(text: string, found: (start: number, end: number) => void): void {
    for (const [length, runs] of this.#runs) {
      for (let at = 0; at + length <= text.length; at++)
        if (runs.has(text.slice(at, at + length))) found(at, at + length);
    }
  }
}

/** As it is, within JSON, in a URL and in a form. */
function spellingsOf(value: string): string[] {
  const inForm = new URLSearchParams({ "": value }).toString().slice(1);
  return [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(Buffer.from(value).toString()), inForm];
}

/** Without the secrets, and without any token of a mesh. */
export function scrub(given: string, secrets: readonly Secrets[] = []): string {
  const text = given.replace(token, redacted);
  let hidden: Uint8Array | undefined;
  for (const some of secrets) {
    some.find(text, (start, end) => {
      hidden ??= new Uint8Array(text.length);
      hidden.fill(1, start, end);
    });
  }
  if (!hidden) return text;
  let shown = "";
  for (let at = 0; at < text.length; at++) shown += !hidden[at] ? text[at] : hidden[at - 1] ? "" : redacted;
  return shown;
}

import { fromJson, toJson } from "@agent-reach/config/expressions";
import { isMap, kindOf } from "@agent-reach/config/http";
import { rangesOf, spellingsOf } from "./spellings.ts";

const mark = "[secret]";
/** A shorter start of a secret is the end of many an innocent word. */
const leastHiddenStart = 8;
/** Enough to tell fields apart, and it keeps a long key from being read again for each value below it. */
const maxPathLength = 128;

type Clean = (text: string, path: string) => string;

/** Takes secrets out of all that a target says. */
export class Scrubber {
  readonly #secrets: readonly string[];
  readonly #spellings: readonly string[];

  constructor(secrets: readonly string[]) {
    this.#secrets = secrets.filter(Boolean);
    this.#spellings = [...new Set(this.#secrets.flatMap(spellingsOf))];
  }

  /** With `length`, only the start is given. All of it is searched, so that the cut leaves no half of a secret. */
  text(text: string, length: number = text.length): string {
    let [clean, from] = ["", 0];
    for (const [start, end] of this.#spellings.length > 0 ? rangesOf(this.#spellings, text) : []) {
      if (start >= length) break;
      clean += text.slice(from, start) + mark;
      from = end;
    }
    return clean + text.slice(from, length);
  }

  bytes(bytes: Buffer): Buffer {
    return this.#secrets.length > 0 ? Buffer.from(this.text(bytes.toString("latin1")), "latin1") : bytes;
  }

  /** It stays JSON, and stays byte for byte unless it holds a secret. */
  json(json: string): string {
    return this.text(json) === json ? json : this.#rewritten(json, (text) => this.text(text));
  }

  /** As `json`, for the events of one stream, which may spell a secret out piece by piece in the same field. */
  series(): (json: string) => string {
    const starts = new Map<string, string>();
    const clean: Clean = (piece, path) => {
      const before = starts.get(path) ?? "";
      const joined = before + piece;
      const start = this.#startEnding(joined);
      if (start) starts.set(path, start);
      else starts.delete(path);
      const completes = before !== "" && this.text(joined) !== this.text(before) + this.text(piece);
      if (completes) return mark;
      const isHidden = start.length >= leastHiddenStart && piece !== "";
      return isHidden ? this.text(piece.slice(0, -start.length)) + mark : this.text(piece);
    };
    return (json) => (this.#secrets.length > 0 ? this.#rewritten(json, clean) : json);
  }

  /** The longest start of a secret, short of all of it, that the text ends with. */
  #startEnding(text: string): string {
    let longest = "";
    for (const secret of this.#secrets) {
      const first = secret.charAt(0);
      let at = text.indexOf(first, text.length - secret.length + 1);
      while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
      if (at >= 0 && text.length - at > longest.length) longest = text.slice(at);
    }
    return longest;
  }

  #rewritten(json: string, clean: Clean): string {
    const visit = (value: unknown, path: string): unknown => {
      if (typeof value === "string") return clean(value, path);
      if (Array.isArray(value)) return value.map((item) => visit(item, path));
      if (isMap(value)) {
        return Object.fromEntries(
          Object.entries(value).map(([key, each]) => [
            this.text(key),
            visit(each, `${path}/${key}`.slice(-maxPathLength)),
          ]),
        );
      }
      const digits = kindOf(value) === "number" ? toJson(value).text : "";
      return this.text(digits) === digits ? value : mark;
    };
    return toJson(visit(fromJson(json), ""), "the reply", Number.POSITIVE_INFINITY).text;
  }
}

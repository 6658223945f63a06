import type { PersonalForm, StageSpec } from "@agent-reach/config/actions";
import { Digits, isMap } from "@agent-reach/config/expressions";
import { allForms, hidden, hideForms } from "./personal-forms.ts";

/** So that `firstName` finds `first_name` too. */
const folded = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");

/** A shorter value would be found in any text. */
const leastEchoLength = 3;

/** Hides personal data. A value is what `fromJson` gives, and is never changed. */
export class Redactor {
  /** Each from its last name back to its first. */
  readonly #paths: string[][];
  readonly #forms: readonly PersonalForm[];
  /** A named field within text, and its value. Nobody can tell where an object ends in text that may be cut short. */
  readonly #inText: RegExp | undefined;

  constructor({ fields = [], patterns }: NonNullable<StageSpec["redact"]>) {
    this.#paths = fields.map((field) => field.split(".").map(folded).reverse());
    this.#forms = patterns ?? (fields.length > 0 ? [] : allForms);
    const names = this.#paths.map(([last = ""]) =>
      [...last].map((each) => each.replace(/[$()*+.?[\\\]^{|}]/, "\\$&")).join("[ _-]?"),
    );
    const field = String.raw`((?<![a-z\d])(?:${names.join("|")})(?:\\?["']?\s{0,8}[:=>]\s{0,8}| is (?=["{[\d])))`;
    const value = String.raw`(?:[{[].*|"[^"\\]*(?:\\.[^"\\]*)*"?|[^\n,;&<}]+)`;
    this.#inText = names.length > 0 ? new RegExp(field + value, "gis") : undefined;
  }

  value(value: unknown, path: readonly string[] = []): unknown {
    if (typeof value === "string") return path.length === 0 ? this.text(value) : hideForms(value, this.#forms);
    if (Array.isArray(value)) return value.map((item) => this.value(item, path));
    if (isMap(value)) {
      const members = Object.entries(value).map(([key, member], index) => {
        const below = [folded(key), ...path];
        const shown = hideForms(key, this.#forms);
        // The place keeps apart keys that now read the same.
        return [shown === key ? key : `${shown} ${index + 1}`, this.#names(below) ? hidden : this.value(member, below)];
      });
      return Object.fromEntries(members);
    }
    const digits = digitsOf(value);
    return digits.length > 12 && hideForms(digits, this.#forms) === hidden ? hidden : value;
  }

  /** What `texts` quote of the named fields of `sources`, longest first. */
  echoes(texts: readonly string[], sources: readonly unknown[]): string[] {
    if (this.#paths.length === 0) return [];
    const all = texts.join("\n");
    const named = new Set(sources.flatMap((source) => [...this.#namedIn(source, [], false)]));
    return [...named].filter((value) => all.includes(value)).sort((a, b) => b.length - a.length);
  }

  /** For a message. Its `echoes` are hidden too. */
  text(text: string, echoes: readonly string[] = []): string {
    let rest = hideForms(this.#inText ? text.replace(this.#inText, `$1${hidden}`) : text, this.#forms);
    for (const echo of echoes) {
      rest = rest
        .split(hidden)
        .map((part) => part.replaceAll(echo, hidden))
        .join(hidden);
    }
    return rest;
  }

  #names(path: readonly string[]): boolean {
    return this.#paths.some((named) => named.every((name, i) => name === path[i]));
  }

  *#namedIn(value: unknown, path: readonly string[], named: boolean): Generator<string> {
    if (Array.isArray(value)) {
      for (const item of value) yield* this.#namedIn(item, path, named);
    } else if (isMap(value)) {
      for (const [key, member] of Object.entries(value)) {
        const below = [folded(key), ...path];
        yield* this.#namedIn(member, below, named || this.#names(below));
      }
    } else if (named) {
      const text = typeof value === "string" ? value : digitsOf(value);
      if (text.length >= leastEchoLength) yield text;
    }
  }
}

function digitsOf(value: unknown): string {
  if (value instanceof Digits) return value.text;
  return typeof value === "number" || typeof value === "bigint" ? `${value}` : "";
}

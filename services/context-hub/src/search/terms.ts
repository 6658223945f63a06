import type { Draft } from "../entries/draft.ts";

/** The text of the `tsvector` that an entry is found by. */
export function termsOf(_entry: Draft): string {
  return "";
}

// A payload as text that reads as what it is.

/** Indenting can make a deep value a hundred times as long. */
const maxIndentedLength = 200_000;
/** They show as nothing, or reorder the text round them. `JSON.stringify` has escaped the lower controls. */
const unseen = /[\u007f-\u009f\u200b\u2060\ufeff\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
/** Strings, of which the last may be cut short, with the colon that makes one a key; and the other values. */
const tokens = /("(?:[^"\\]|\\.)*(?:":?)?|-?\d[\d.e+-]*|true|false|null)/is;

export function textOf(value: unknown): string {
  const compact = JSON.stringify(value ?? null);
  return compact.length > maxIndentedLength ? compact : JSON.stringify(value ?? null, null, 2);
}

/** The same JSON value. */
export function legible(json: string): string {
  return json.replace(unseen, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Every second one is a key or a value. */
export function piecesOf(json: string): string[] {
  return legible(json).split(tokens);
}

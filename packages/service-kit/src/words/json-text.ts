const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"?|\d[\d.eE+-]*/g;
const escaped = /\\(?:u([\da-fA-F]{4})|u\w*|.)/g;

/**
 * What JSON says: its strings, keys among them, and its numbers, a line each. It is read as text, since it may be only
 * the start of a content, and since parsing would round a long number and drop a repeated key.
 */
export function textOfJson(json: string): string {
  const text = (json.match(stringOrNumber) ?? []).join("\n");
  // What any other escape stands for is no part of a word.
  return text.replace(escaped, (_escape, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : " ",
  );
}

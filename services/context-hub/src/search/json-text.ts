const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|\d[\d.eE+-]*/g;

/**
 * What JSON says: its strings, keys among them, and its numbers, a line each. It is read as text, since parsing would
 * round a long number and drop a repeated key.
 */
export function textOfJson(json: string): string {
  return (json.match(stringOrNumber) ?? [])
    .map((token) => (token.includes("\\") ? JSON.parse(token) : token))
    .join("\n");
}

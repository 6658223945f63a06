// Payloads are shown digit for digit. TypeScript does not know these two parts of JSON yet.
interface ExactJson {
  parse(text: string, reviver: (key: string, value: unknown, context: { source?: string }) => unknown): unknown;
  rawJSON(text: string): object;
}

const exact = JSON as unknown as ExactJson;

/** A number that a double would change, such as 1.0 or 2^64+1, is kept as `JSON.stringify` then writes it back. */
export function parseExactly(text: string): unknown {
  return exact.parse(text, (_key, value, { source = "" }) =>
    typeof value === "number" && String(value) !== source ? exact.rawJSON(source) : value,
  );
}

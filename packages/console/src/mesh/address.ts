export type Query = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

/** A path whose values stay one segment each, whatever they hold. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** With its question mark, unless it is empty. */
export function queryText(query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, given]) =>
    [given ?? []].flat().flatMap((value) => (value === "" ? [] : [[name, String(value)]])),
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "";
}

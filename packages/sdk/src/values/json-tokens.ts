import { pointerTo } from "./attachments.ts";

/** Where each token of valid JSON starts and ends. No pattern matches a whole string: a long one would overflow it. */
export function* tokensOf(json: string): Generator<[start: number, end: number]> {
  const token = /[{}[\],:"]|[\w.+-]+/g;
  const quoteOrEscape = /"|\\./g;
  for (let found = token.exec(json); found; found = token.exec(json)) {
    if (found[0] === '"') {
      quoteOrEscape.lastIndex = token.lastIndex;
      while (quoteOrEscape.exec(json)?.[0].length === 2);
      token.lastIndex = quoteOrEscape.lastIndex;
    }
    yield [found.index, token.lastIndex];
  }
}

/** Puts JSON in place of the `null` at each of these pointers, and leaves every other byte as it is. */
export function fillIn(json: string, fillings: ReadonlyMap<string, string>): string {
  if (fillings.size === 0) return json;
  const depths = new Set(Array.from(fillings.keys(), (pointer) => pointer.split("/").length - 1));
  const path: (string | number)[] = [];
  let filled = "";
  let from = 0;
  let previous = "";
  for (const [start, end] of tokensOf(json)) {
    const token = json.slice(start, end);
    const step = path.at(-1);
    if (token === "{" || token === "[") path.push(token === "{" ? "" : 0);
    else if (token === "}" || token === "]") path.pop();
    else if (token === ":") path[path.length - 1] = JSON.parse(previous);
    else if (token === "," && typeof step === "number") path[path.length - 1] = step + 1;
    else if (token === "null" && depths.has(path.length)) {
      filled += json.slice(from, start) + (fillings.get(path.reduce<string>(pointerTo, "")) ?? token);
      from = end;
    }
    previous = token;
  }
  return filled + json.slice(from);
}

/** As `JSON.stringify`, but whatever `written` gives JSON for, such as a payload, is written as that. */
export function stringifyWith(value: unknown, written: (value: object) => string | undefined): string {
  if (typeof value !== "object" || value === null || value instanceof Date) return JSON.stringify(value ?? null);
  const own = written(value);
  if (own !== undefined) return own;
  if (Array.isArray(value)) return `[${value.map((item) => stringifyWith(item, written)).join(",")}]`;
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${stringifyWith(member, written)}`).join(",")}}`;
}

/** A replacer for `JSON.stringify`, which then gives the same text for any order of members. */
export function sortMembers(_name: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

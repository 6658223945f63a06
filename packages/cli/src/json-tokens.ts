import { pointerTo } from "@agent-reach/sdk/verbatim";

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

// A value in each place of a request. It arrives as the same text, or is refused by name: no message repeats it.
import { toJson } from "@agent-reach/config/expressions";
import { isMap, kindOf, type RequestSpec } from "@agent-reach/config/http";
import { quote } from "@agent-reach/protocol";
import { invalidInput } from "./failure.ts";

export type Style = NonNullable<RequestSpec["styles"]>[string];
export type Named = readonly (readonly [name: string, value: unknown])[];

export const isAbsent = (value: unknown): value is null | undefined => value === undefined || value === null;

export const isBytes = (value: unknown): value is Blob | Uint8Array => ["file", "bytes"].includes(kindOf(value));

export function textOf(value: unknown, what: string): string {
  const kind = kindOf(value);
  if (kind === "number" || kind === "bool") return toJson(value).text;
  if (typeof value !== "string") {
    throw invalidInput(`${what} is ${isBytes(value) ? "a file" : `a ${kind}`}, where only text or a number can go`);
  }
  if (/\p{Cs}/u.test(value)) throw invalidInput(`${what} holds half of a surrogate pair, which is not text`);
  return value;
}

/** A list's items, or a mapping's keys and values in turn, as OpenAPI has it. */
function itemsOf(value: unknown, what: string): string[] {
  const members = isMap(value) ? Object.entries(value).filter(([, each]) => !isAbsent(each)) : [value];
  return members.flat().flatMap((item) => (isAbsent(item) ? [] : textOf(item, what)));
}

export const percentEncoded = (value: unknown, what: string): string =>
  itemsOf(value, what).map(encodeURIComponent).join(",");

function joined(value: unknown, separator: string, what: string): string {
  const items = itemsOf(value, what);
  if ((Array.isArray(value) || isMap(value)) && items.some((item) => item.includes(separator))) {
    throw invalidInput(`an item of ${what} holds ${quote(separator)}, which would make two of it`);
  }
  return items.join(separator);
}

/** What a file wrote, with the characters that a request line cannot hold encoded, and its own escapes kept. */
const literal = (text: string): string =>
  text.replace(/[^\w!$&'()*+,./:;=?@[\]~%-]+|%(?![\da-f]{2})/gi, encodeURIComponent);

/** `path` may have a query of its own. */
export function filledPath(path: string, paramOf: (name: string) => unknown): string {
  let inQuery = false;
  const filled = path.split(/\{([^{}]+)\}/).map((part, index) => {
    if (index % 2 === 0) {
      inQuery ||= part.includes("?");
      return literal(part);
    }
    const what = `{${part}} in the path`;
    const value = paramOf(part);
    if (isAbsent(value)) throw invalidInput(`${what} has no value; give ${quote(part)} in the input`);
    const encoded = percentEncoded(value, what);
    if (inQuery) return encoded;
    if (encoded === "") throw invalidInput(`${what} is empty, which would name another resource`);
    // Some servers decode a slash before they resolve the dots.
    if (encoded.split(/%2F|%5C/).some((segment) => segment === "." || segment === "..")) {
      throw invalidInput(`${what} is or holds a segment of "." or "..", which would name another resource`);
    }
    return encoded;
  });
  return filled.join("");
}

export function headerValue(value: unknown, name: string): string {
  const what = `the header ${quote(name)}`;
  const text = joined(value, ",", what);
  if (/[^\t -~]/.test(text)) {
    throw invalidInput(`${what} holds a line break, a control character or one outside ASCII, which no header can`);
  }
  if (text !== text.trim()) throw invalidInput(`${what} begins or ends with a space, which a server would drop`);
  return text;
}

/**
 * The `name=value` pairs of a query or a form. `taken` has the other names that the file sets there, which no key of
 * a mapping from the input may pose as.
 */
export function pairsOf(
  values: Named,
  styles: RequestSpec["styles"],
  place: string,
  taken: readonly string[] = [],
): string[] {
  const names = new Set([...taken, ...values.map(([name]) => name)]);
  return values.flatMap(([name, value]) => {
    const what = `${quote(name)} in ${place}`;
    const key = percentEncoded(name, `a name in ${place}`);
    const style: Style = (styles && Object.hasOwn(styles, name) && styles[name]) || "repeat";
    if (isAbsent(value)) return [];
    if (style === "json") return `${key}=${encodeURIComponent(jsonOf(value, what))}`;
    if (style === "deep") return deepPairs(key, value, what);
    if (Array.isArray(value) && value.length === 0) return [];
    if (style === "comma") return `${key}=${percentEncoded(value, what)}`;
    if (style !== "repeat") return `${key}=${encodeURIComponent(joined(value, style === "pipe" ? "|" : " ", what))}`;
    if (!isMap(value)) return repeated(key, value, what);
    return Object.entries(value).flatMap(([inner, each]) => {
      const base = inner.replace(/\[.*/s, "");
      if (base !== name && names.has(base))
        throw invalidInput(`${what} has the key ${quote(base)}, which the action sets`);
      return repeated(percentEncoded(inner, what), each, what);
    });
  });
}

const repeated = (key: string, value: unknown, what: string): string[] =>
  [value].flat().flatMap((item) => (isAbsent(item) ? [] : `${key}=${encodeURIComponent(textOf(item, what))}`));

function deepPairs(key: string, value: unknown, what: string): string[] {
  if (!Array.isArray(value) && !isMap(value)) return repeated(key, value, what);
  return Object.entries(value).flatMap(([inner, each]) => {
    if (/[[\]]|^$/.test(inner)) throw invalidInput(`a key of ${what} is empty or holds a bracket, which would move it`);
    return deepPairs(`${key}%5B${percentEncoded(inner, what)}%5D`, each, what);
  });
}

export function jsonOf(value: unknown, what: string): string {
  const { text, attachments } = toJson(value, what);
  if (attachments.length === 0) return text;
  throw invalidInput(`${what} holds a file, which JSON cannot; an action sends files with "encoding: multipart"`);
}

// Where requests go. A scheme, a host and a port are always written out, so that nothing but the file decides them.
import { isTemplated } from "../../expressions/template.ts";
import { dictionary, list } from "../../fields/collections.ts";
import { type Field, refuse, textOf } from "../../fields/field.ts";
import { isCredentialName, literalCredential } from "./http-auth-names.ts";

const maxLength = 4096;
const maxEndpoints = 32;
export const maxEnvironments = 32;

const placeholder = /\{([^{}]+)\}/g;

/** The names in braces, as `shop` is in `/shops/{shop}`. */
export const placeholdersIn = (path: string): string[] => [...path.matchAll(placeholder)].map(([, name = ""]) => name);

/** `URL` would encode the braces of a path, so the two parts are cut apart as text. */
export function splitUrl(url: string): { origin: string; path: string } {
  const [, origin = "", path = ""] = /^([a-z]+:\/\/[^/?#]*)(.*)$/is.exec(url) ?? [];
  return { origin, path };
}

type Check = (text: string) => string | undefined;

function checked(check: Check): Field<string> {
  return {
    read(value, what, report) {
      const text = textOf(value);
      const query = new URLSearchParams(text.split("?")[1]);
      const hasKey = [...query].some(([key, given]) => isCredentialName(key, "query") && !given.includes("{"));
      if (hasKey || splitUrl(text).origin.includes("@")) return report(value.at, literalCredential(what));
      const advice = adviceOnText(text) ?? check(text);
      return advice ? refuse(value, what, advice, report) : text;
    },
    write: (text) => JSON.stringify(text),
    schema: { type: "string", maxLength },
  };
}

function adviceOnText(text: string): string | undefined {
  if (text === "") return "give it as text, in quotes if it holds a brace";
  if (text.length > maxLength) return `shorten it to ${maxLength} characters`;
  if (isTemplated(text)) return 'write {name} in the path, which input.name or "params" fills';
  if (/[\p{Cc}\p{Cf}\p{Cs}\\]/u.test(text)) return "remove the backslash or invisible character from it";
  if (text.includes("#")) return 'a server never sees what follows "#", so remove it, or write %23';
  return /[{}]/.test(text.replace(placeholder, "")) ? "a brace in it has no partner, or no name within" : undefined;
}

const absolute: Check = (text) => {
  const { origin } = splitUrl(text);
  if (!/^https?:/i.test(origin)) return 'begin it with "http://" or "https://"';
  if (origin.includes("{")) return "the host and the port must be written out, since no input may choose them";
  return URL.canParse(origin) ? undefined : "give a host, and a port of up to 65535, as in http://orders.internal:8080";
};

const withoutPlaceholders: Check = (text) => (text.includes("{") ? "write it out, with no {name} in it" : undefined);

const relative: Check = (text) =>
  /^([a-z][a-z\d+.-]*:|\/\/)/i.test(text)
    ? "give a path alone, as in /v1/orders, since the endpoint gives the host"
    : undefined;

export const url: Field<string> = checked(absolute);
export const path: Field<string> = checked(relative);
export const fixedPath: Field<string> = checked((text) => relative(text) ?? withoutPlaceholders(text));
export const fixedUrlOrPath: Field<string> = checked(
  (text) => (text.startsWith("/") ? relative(text) : absolute(text)) ?? withoutPlaceholders(text),
);

const endpoint = checked(
  (text) => absolute(text) ?? (/[{?]/.test(text) ? 'put a {name} or a query in "path", not here' : undefined),
);

const someEndpoints = list(endpoint, maxEndpoints);

export const endpoints: Field<string[]> = {
  ...someEndpoints,
  read: (value, what, report) =>
    value.type === "list" && value.items.length === 0
      ? report(value.at, `${what} is empty; give at least one URL`)
      : someEndpoints.read(value, what, report),
  schema: { anyOf: [{ ...someEndpoints.schema, minItems: 1 }, endpoint.schema] },
};

const byEnvironment = dictionary(endpoints, maxEnvironments);

export const environments: Field<Record<string, string[]>> = {
  ...byEnvironment,
  read: (value, what, report) =>
    value.type === "mapping" && value.entries.size > 0
      ? byEnvironment.read(value, what, report)
      : refuse(value, what, "give the endpoints of each, as in { test: http://127.0.0.1:4010 }", report),
};

// Each parameter becomes a field of the input, and a way to put that field in the request.
import { quote } from "@agent-reach/protocol";
import { isTrue, itemsOf, type Members, present, textOf } from "../document/data.ts";
import type { Operation } from "../document/operations.ts";
import { resolved } from "../document/references.ts";
import { isListOfMappings, shapeOf } from "../schemas/shape.ts";
import { Unsupported } from "../unsupported.ts";
import type { Auth } from "./credentials.ts";
import { expression, fieldOf, optionalFieldOf } from "./expressions.ts";
import { jsonAmong, mediaOf } from "./media.ts";
import { lacking, type Style, styleOf } from "./styles.ts";

/** In the order in which they get their own names as fields. */
const places = ["path", "query", "header", "cookie"] as const;
export type Place = (typeof places)[number];

export interface Parameter {
  place: Place;
  name: string;
  /** Of the input. */
  field: string;
  required: boolean;
  schema: unknown;
  declared: Members;
}

export interface Writing {
  /** Undefined for the field as it is. */
  template?: string;
  style?: Style;
  /** What stands before it in the path. */
  lead?: string;
}

export const placeholder = /\{([^{}]+)\}/g;

/** The specification says to ignore the first three as parameters, and the bridge sets the others. */
const notTheCallers =
  /^(accept|content-type|authorization|host|content-length|transfer-encoding|connection|cookie|idempotency-key|traceparent|tracestate)$/i;

const token = /^[\w!#$%&'*+.^`|~-]+$/;
const namePatterns: Record<Place, RegExp> = { path: /^/, query: /^(?!.*\$\{\{)/, header: token, cookie: token };

const keyOf = (place: string, name: string): string => `${place} ${place === "header" ? name.toLowerCase() : name}`;

/** Those that a caller gives. `taken` holds the fields that the input has besides. */
export function parametersOf(
  root: Members,
  operation: Operation,
  auths: readonly Auth[],
  taken: string[],
): Parameter[] {
  const inPath = [...operation.path.matchAll(placeholder)].map(([, name = ""]) => name);
  const byKey = new Map<string, Members>(
    inPath.map((name) => [keyOf("path", name), { name, in: "path", schema: { type: "string" } }]),
  );
  for (const declared of itemsOf(operation.fields.parameters).map((each) => resolved(root, each))) {
    const [name, place] = [textOf(declared.name), textOf(declared.in)?.trim().toLowerCase() ?? ""];
    if (!name) throw new Unsupported("one of its parameters has no name");
    if (!places.includes(place as Place)) {
      throw new Unsupported(`its parameter ${quote(name)} is in ${quote(place)}, which OpenAPI 3 does not have`);
    }
    const isIgnored = place === "path" ? !inPath.includes(name) : place === "header" && notTheCallers.test(name);
    if (!isIgnored) byKey.set(keyOf(place, name), { ...declared, name, in: place });
  }
  for (const auth of auths) {
    for (const place of ["header", "query", "cookie"] as const) byKey.delete(keyOf(place, auth[place] ?? ""));
  }
  const all = places.flatMap((place) => [...byKey.values()].filter((declared) => declared.in === place));
  const wanted = new Set(all.map(({ name }) => name));
  // The validator passes over a field named `__proto__`.
  const fields = new Set([...taken, "__proto__"]);
  return all.map((declared) => {
    const [place, name] = [declared.in as Place, declared.name as string];
    let field = name;
    while (fields.has(field) || (field !== name && wanted.has(field))) field = `${place}_${field}`;
    fields.add(field);
    const schema = declared.schema ?? mediaOf(declared.content)[0]?.fields.schema ?? {};
    return { place, name, field, required: place === "path" || isTrue(declared.required), schema, declared };
  });
}

/** Whether the document asks for a credential by a parameter, where it should have a security scheme. */
export const listsAuthorization = (root: Members, { fields }: Operation): boolean =>
  itemsOf(fields.parameters).some((each) => /^authorization$/i.test(textOf(resolved(root, each).name) ?? ""));

/** With what the parameter says beside its schema. That may be readOnly, as an id's is, and the field is still given. */
export function fieldSchemaOf(schema: unknown, { description, deprecated }: Members): unknown {
  return { allOf: [schema], readOnly: false, ...present({ description, deprecated }) };
}

export function writingOf(root: Members, { place, name, field, schema, declared }: Parameter): Writing {
  const what = `its ${place} parameter ${quote(name)}`;
  if (!namePatterns[place].test(name))
    throw new Unsupported(`${quote(name)} cannot be the name of a ${place} parameter`);
  const shape = shapeOf(root, schema);
  const isCompound = shape.mayBeList || shape.mayBeMapping;
  const value = fieldOf(field);
  const ifGiven = (source: string): string => expression(`${optionalFieldOf(field)}.hasValue() ? ${source} : null`);
  const media = declared.schema === undefined ? mediaOf(declared.content) : [];
  if (jsonAmong(media)) {
    if (place === "query") return { style: "json" };
    if (isCompound) return { template: ifGiven(`string(${value})`) };
    throw new Unsupported(`${what} is a single value as JSON, which the bridge writes only in a query`);
  }
  if (media[0] && isCompound)
    throw new Unsupported(`${what} is ${quote(media[0].type)}, which the bridge cannot write`);
  if (isListOfMappings(root, shape) && declared.style !== "deepObject") {
    throw new Unsupported(`${what} is a list of mappings, for which its style defines no form`);
  }
  if (place === "query") return { style: styleOf(what, declared, shape) };

  const style = textOf(declared.style) ?? (place === "cookie" ? "form" : "simple");
  const isExploded = isTrue(declared.explode ?? style === "form") && isCompound;
  const lead =
    place !== "path" ? "" : style === "label" ? "." : style === "matrix" ? `;${encodeURIComponent(name)}=` : "";
  const isSimple = style === "simple" || style === "form";
  if (isCompound && !isSimple && lead === "") throw lacking(what, style);
  if (!isExploded || (isSimple && place !== "cookie" && !shape.mayBeMapping)) return { lead };
  if (place === "header" && !shape.mayBeList) {
    return { template: ifGiven(`${value}.map(key, key + '=' + string(${value}[key])).join(',')`) };
  }
  if (style === "label" && !shape.mayBeMapping) return { lead, template: expression(`${value}.join('.')`) };
  throw lacking(what, style, true);
}

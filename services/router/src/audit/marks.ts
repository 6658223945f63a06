// Which fields of a payload the audit log must not show.
import { refKeys } from "@agent-reach/protocol";

/** The keys that lead to a field. `*` is any one key or index, and `**` any number of them. Empty for the whole value. */
export type Mark = readonly string[];

type Node = Record<string, unknown>;

/** They stand in each task's record. */
const maxMarks = 64;
const everything: Mark[] = [[]];
const marker = /"(writeOnly|x-sensitive)"\s*:\s*true|"format"\s*:\s*"password"/;

/** Keywords whose schemas are for the value itself, for any of its members, and for the member that each key names. */
const inPlace = ["allOf", "anyOf", "oneOf", "if", "then", "else"];
const anyMember = [
  "items",
  "additionalItems",
  "contains",
  "unevaluatedItems",
  "additionalProperties",
  "unevaluatedProperties",
];
const byKey = ["properties", "prefixItems"];

const isNode = (value: unknown): value is Node => typeof value === "object" && value !== null;

/** The fields of a JSON Schema that have `writeOnly`, `format: password` or `x-sensitive`. In doubt it marks more. */
export function marksInSchema(json: string): Mark[] {
  if (!marker.test(json)) return [];
  const root: unknown = JSON.parse(json);
  const found = new Map<Node, Mark[] | "unfinished">();
  let recurs = false;
  // Below an inner `$id`, "#" is that schema and not the root.
  const hasInnerId = JSON.stringify({ ...(root as Node), $id: undefined }).includes('"$id":"');

  function marksOf(node: unknown): Mark[] {
    if (!isNode(node)) return [];
    if (node.writeOnly === true || node["x-sensitive"] === true || node.format === "password") return everything;
    const known = found.get(node);
    recurs ||= known === "unfinished";
    if (known) return known === "unfinished" ? [] : known;
    found.set(node, "unfinished");
    const under = (key: string, schema: unknown): Mark[] => marksOf(schema).map((mark) => [key, ...mark]);
    const listed = (keywords: string[]): unknown[] => keywords.flatMap((keyword) => node[keyword] ?? []);
    const valuesOf = (keyword: string): unknown[] => Object.values(node[keyword] ?? {});
    const marks = joinMarks(
      referredTo(node),
      [...listed(inPlace), ...valuesOf("dependentSchemas"), ...valuesOf("dependencies")].flatMap(marksOf),
      [...listed(anyMember), ...valuesOf("patternProperties")].flatMap((schema) => under("*", schema)),
      byKey.flatMap((keyword) => Object.entries(node[keyword] ?? {})).flatMap(([key, schema]) => under(key, schema)),
    );
    found.set(node, marks);
    return marks;
  }

  function referredTo({ $ref, $dynamicRef, $recursiveRef }: Node): Mark[] {
    if (($ref ?? $dynamicRef ?? $recursiveRef) === undefined) return [];
    const target = typeof $ref === "string" && !hasInnerId ? resolve(root, $ref) : undefined;
    return target === undefined ? everything : marksOf(target);
  }

  const marks = marksOf(root);
  return recurs ? atAnyDepth(marks) : marks;
}

/** Undefined unless the reference is a JSON Pointer into the same document. */
function resolve(root: unknown, reference: string): unknown {
  return refKeys(reference)?.reduce(
    (node, key) => (isNode(node) && Object.hasOwn(node, key) ? node[key] : undefined),
    root,
  );
}

/** Every field that has the name of a marked one. */
function atAnyDepth(marks: readonly Mark[]): Mark[] {
  const names = new Set(marks.map((mark) => mark.findLast((key) => key !== "*" && key !== "**")));
  return names.has(undefined) ? everything : [...names].map((name) => ["**", name as string]);
}

/** Each once, and wider ones in place of too many. */
export function joinMarks(...lists: (readonly Mark[] | undefined)[]): Mark[] {
  const marks = [...new Map(lists.flatMap((list) => list ?? []).map((mark) => [JSON.stringify(mark), mark])).values()];
  if (marks.length <= maxMarks) return marks;
  const wider = atAnyDepth(marks);
  return wider.length <= maxMarks ? wider : everything;
}

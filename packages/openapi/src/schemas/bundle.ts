// One action's schema, which must stand alone. In a large document every schema may reach every other, so it takes the
// nearest ones until a limit is met, and of the rest only their types.
import { isMap } from "@agent-reach/config";
import { type Members, present } from "../document/data.ts";
import { Part, type SchemaGraph, withParts } from "./graph.ts";
import { typeOf } from "./keywords.ts";

const maxSchemaBytes = 64 * 1024;
const maxLevels = 32;
/** The validator compiles references by recursion. */
const maxNamedSchemas = 100;
/** One that holds no other and is this short reads better in place than behind a `$ref`. */
const maxRepeatedBytes = 120;

const annotations = new Set(["description", "default", "deprecated"]);

export interface Bundle {
  schema: Members;
  /** Whether some of it is reduced to a type. */
  isCut: boolean;
}

export function bundle(graph: SchemaGraph, source: unknown): Bundle {
  const top = graph.partOf(source);
  if (!(top instanceof Part)) return { schema: {}, isCut: false };
  const { uses, isCut } = nearest(graph, top);
  const endless = endlessLinks(graph, uses);
  const names = new Map<Part, string>();
  const taken = new Set<string>();

  function inFull(part: Part): unknown {
    const { allOf, anyOf, ...rest } = graph.translationOf(part).keywords;
    const combined = withParts(present({ allOf, anyOf }), (inner) => (endless.get(part)?.has(inner) ? {} : use(inner)));
    return flattened({ ...(withParts(rest, use) as Members), ...(combined as Members) });
  }

  function use(part: Part): unknown {
    const count = uses.get(part);
    if (count === undefined) return present({ type: typeOf(part.source) });
    const { parts, size } = graph.translationOf(part);
    if (count === 1 || (parts.length === 0 && size <= maxRepeatedBytes)) return inFull(part);
    if (!names.has(part)) {
      const wanted = part.name?.slice(0, 100).replace(/[^\w.-]|^_/g, "-") || "schema";
      let name = wanted;
      for (let number = names.size + 1; taken.has(name); number++) name = `${wanted}-${number}`;
      names.set(part, name);
      taken.add(name);
    }
    return { $ref: `#/$defs/${names.get(part)}` };
  }

  const schema = use(top) as Members;
  const definitions: [string, unknown][] = [];
  // Writing one may name others, which this loop then reaches too.
  for (const [part, name] of names) definitions.push([name, inFull(part)]);
  return { schema: names.size > 0 ? { ...schema, $defs: Object.fromEntries(definitions) } : schema, isCut };
}

/** The parts to write out, and how often each is used. */
function nearest(graph: SchemaGraph, top: Part): { uses: Map<Part, number>; isCut: boolean } {
  const uses = new Map<Part, number>();
  const queue = [{ part: top, level: 0 }];
  let [bytes, named, isCut] = [0, 0, false];
  for (const { part, level } of queue) {
    const count = uses.get(part) ?? 0;
    if (count === 0) {
      const { parts, size } = graph.translationOf(part);
      const counts = part.name !== undefined && parts.length > 0;
      const fits = bytes + size <= maxSchemaBytes && level <= maxLevels && !(counts && named >= maxNamedSchemas);
      isCut ||= !fits && part !== top;
      if (!fits && part !== top) continue;
      bytes += size;
      named += Number(counts);
      for (const inner of parts) queue.push({ part: inner, level: level + 1 });
    }
    uses.set(part, count + 1);
  }
  return { uses, isCut };
}

/**
 * A Pet that is one of Cat and Dog, each of which is a Pet, would be checked for ever. These links close such circles,
 * and are left out.
 */
function endlessLinks(graph: SchemaGraph, uses: ReadonlyMap<Part, number>): Map<Part, Set<Part>> {
  const links = new Map<Part, Set<Part>>();
  const open = new Set<Part>();
  function visit(part: Part): void {
    if (links.has(part) || !uses.has(part)) return;
    const closing = new Set<Part>();
    links.set(part, closing);
    open.add(part);
    for (const inner of graph.translationOf(part).inPlace) {
      if (open.has(inner)) closing.add(inner);
      else visit(inner);
    }
    open.delete(part);
  }
  for (const part of uses.keys()) visit(part);
  return links;
}

/** An `allOf` of one is how a document puts a description on a reference. */
function flattened(schema: Members): Members {
  const { allOf, ...rest } = schema;
  const [only, second] = Array.isArray(allOf) ? allOf : [];
  const isWrapper = isMap(only) && second === undefined && Object.keys(rest).every((key) => annotations.has(key));
  return isWrapper ? { ...present({ type: only.type, description: rest.description }), ...only, ...rest } : schema;
}

import { doCapability, quote, residentFor } from "@agent-reach/protocol";
import { sameSpec } from "./changes.ts";
import { type Draft, titleOf } from "./draft.ts";
import { entryOf } from "./fields/mapping.ts";
import { referencesOf } from "./kinds/all.ts";
import type { Reference } from "./kinds/kind.ts";
import { maxProblems, nearest, type Position, type Problem, placeOf } from "./source/problems.ts";
import type { Value } from "./source/tree.ts";
import { byKey, type Document, keyOf } from "./stored.ts";

type Documents = ReadonlyMap<string, Document>;

/**
 * The configuration that applying the draft would give, and all that is wrong with it. `current` is sound, and stays
 * whole unless it is pruned, so each problem has a place in the files.
 */
export function merge(
  current: readonly Document[],
  draft: Draft,
  prune: boolean,
): { documents: Document[]; problems: Problem[] } {
  const stored: Documents = new Map(current.map((document) => [keyOf(document), document]));
  const merged = new Map(prune ? [] : stored);
  for (const [key, { document }] of draft.documents) {
    const earlier = stored.get(key);
    merged.set(key, earlier && sameSpec(earlier, document) ? earlier : document);
  }
  const problems = [
    ...draft.problems,
    ...(draft.complete ? missingDocuments(draft, merged, stored) : []),
    ...cycles(draft, merged),
    ...rivals(draft, merged),
  ];
  const places = new Map(draft.files.map((file, index) => [file, index]));
  const rankOf = ({ file }: Problem): number => places.get(file) as number;
  problems.sort((a, b) => rankOf(a) - rankOf(b) || a.line - b.line || a.column - b.column);
  return { documents: [...merged.values()].sort(byKey), problems };
}

/** Warnings. A policy may come before its agent does, but one with a misspelt name governs nothing, in silence. */
export function unknownCapabilities(draft: Draft, offered: ReadonlySet<string>): Problem[] {
  const declared = [...draft.documents.values()].filter(({ document }) => residentFor(document.kind));
  const registered = new Set([...offered, doCapability, ...declared.map(({ document }) => document.name)]);
  const unknown = referencesIn(draft).filter(({ to, name }) => to === "capability" && !registered.has(name));
  return unknown.slice(0, maxProblems).map(({ at, name }) => {
    const near = nearest(name, registered);
    return {
      ...at,
      message: `no agent has registered ${quote(name)} yet${near ? `; did you mean ${quote(near)}?` : ""}`,
    };
  });
}

function missingDocuments(draft: Draft, merged: Documents, stored: Documents): Problem[] {
  const missing = referencesIn(draft).flatMap((reference) =>
    reference.to === "document" && !merged.has(keyOf(reference)) ? [reference] : [],
  );
  const adviceFor = ({ kind, name }: Pick<Document, "kind" | "name">): string => {
    const others = [...merged.values()].filter((other) => other.kind === kind).map((other) => other.name);
    const near = nearest(name, others);
    return near ? `did you mean ${quote(near)}?` : `add a document with "kind: ${kind}" and that name`;
  };
  return missing.map((reference, index) => ({
    ...reference.at,
    message: stored.has(keyOf(reference))
      ? `${titleOf(reference)} is in none of these files, so pruning would remove it; add its file`
      : `there is no ${titleOf(reference)}${index < maxProblems ? `; ${adviceFor(reference)}` : ""}`,
  }));
}

/** A workflow and an action of one name would each take some of its tasks. Reported at the one that is new, or later. */
function rivals(draft: Draft, merged: Documents): Problem[] {
  const seen = new Set<string>();
  return [...draft.documents].flatMap(([key, { document, source }]) => {
    seen.add(key);
    if (!residentFor(document.kind)) return [];
    const rivalKey = keyOf({ kind: document.kind === "Action" ? "Workflow" : "Action", name: document.name });
    const [rival, inFiles] = [merged.get(rivalKey), draft.documents.get(rivalKey)];
    if (!rival || (inFiles && !seen.has(rivalKey))) return [];
    const place = inFiles ? `at ${placeOf(inFiles.source.at)}` : `applied from ${quote(rival.file)}`;
    const advice = inFiles ? "rename one" : "rename this one, or remove that one with --prune";
    const at = entryOf(source, "name")?.value.at ?? source.at;
    return [{ ...at, message: `${titleOf(rival)}, ${place}, is already that capability; ${advice}` }];
  });
}

const maxNamedInCycle = 6;

/** Each cycle is reported once, at the first of its documents that is in the files. */
function cycles(draft: Draft, merged: Documents): Problem[] {
  const hands = (reference: Reference): boolean => reference.to === "capability" && reference.hands === true;
  const next = new Map<string, string>();
  for (const document of merged.values()) {
    for (const { name } of referencesOf(document).filter(hands)) next.set(document.name, name);
  }
  const inFiles = new Map(referencesIn(draft).flatMap((each) => (hands(each) ? [[each.from, each.at] as const] : [])));
  const problems: Problem[] = [];
  const seen = new Set<string>();
  for (const start of inFiles.keys()) {
    const trail: string[] = [];
    let name: string | undefined = start;
    for (; name !== undefined && !seen.has(name); name = next.get(name)) {
      trail.push(name);
      seen.add(name);
    }
    const cycle = name !== undefined && trail.includes(name) ? trail.slice(trail.indexOf(name)) : [];
    const at = cycle.map((member) => inFiles.get(member)).find(Boolean);
    if (!at) continue;
    const named = cycle.slice(0, maxNamedInCycle).map(quote);
    const round = [...named, ...(cycle.length > named.length ? ["..."] : []), named[0]].join(" -> ");
    problems.push({
      ...at,
      message: `fallbacks go round in a circle: ${round}; end them with a fixed output, or none`,
    });
  }
  return problems;
}

function referencesIn({ documents }: Draft): (Reference & { from: string; at: Position })[] {
  return [...documents.values()].flatMap(({ document, source }) =>
    referencesOf(document).map((reference) => ({ ...reference, from: document.name, at: locate(source, reference) })),
  );
}

function locate(source: Value, { path, name }: Reference): Position {
  let value = source;
  for (const field of path) value = entryOf(value, field)?.value ?? value;
  const items = value.type === "list" ? value.items : [];
  return (items.find((item) => "text" in item && item.text === name) ?? value).at;
}

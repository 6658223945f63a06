import { byKey, type Document, keyOf } from "./stored.ts";

export interface Change {
  kind: string;
  name: string;
  action: "added" | "changed" | "removed";
  before?: Document | undefined;
  after?: Document | undefined;
}

/** Spelling, order, comments and the file that a document is in make no difference. */
export const sameSpec = (a: Document, b: Document): boolean => JSON.stringify(a.spec) === JSON.stringify(b.spec);

/** By kind and name. */
export function changesBetween(earlier: readonly Document[], later: readonly Document[]): Change[] {
  const left = new Map(earlier.map((document) => [keyOf(document), document]));
  const changes: Change[] = [];
  for (const after of later) {
    const before = left.get(keyOf(after));
    left.delete(keyOf(after));
    if (before && sameSpec(before, after) && before.applier?.tokenId === after.applier?.tokenId) continue;
    changes.push({ kind: after.kind, name: after.name, action: before ? "changed" : "added", before, after });
  }
  for (const before of left.values()) changes.push({ kind: before.kind, name: before.name, action: "removed", before });
  return changes.sort(byKey);
}

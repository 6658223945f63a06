// A task that a schedule, a notice or a probe starts has no caller, so it has the rights of whoever applied its document.
import {
  type Document,
  type Draft,
  hasTrigger,
  keyOf,
  type Problem,
  referencesOf,
  sameSpec,
} from "@agent-reach/config";
import { may, type Principal, quote, shellWord } from "@agent-reach/protocol";

function signed(document: Document, { identity, grant }: Principal): Document {
  return hasTrigger(document) ? { ...document, applier: grant && { identity, tokenId: grant.tokenId } } : document;
}

/** Also those that are unchanged: to apply a file again is how another token takes over from one that was revoked. */
export function signApplied(documents: readonly Document[], draft: Draft, by: Principal): Document[] {
  return documents.map((document) => (draft.documents.has(keyOf(document)) ? signed(document, by) : document));
}

/** An earlier version's rights do not come back with it. */
export function signRestored(restored: readonly Document[], current: readonly Document[], by: Principal): Document[] {
  const inForce = new Map(current.map((document) => [keyOf(document), document]));
  return restored.map((document) => {
    const same = inForce.get(keyOf(document));
    return same && sameSpec(same, document) ? { ...document, applier: same.applier } : signed(document, by);
  });
}

/** Warnings, since otherwise the first sign would be a failed run, at whatever hour it is due. */
export function missingRights({ documents }: Draft, by: Principal): Problem[] {
  return [...documents.values()].flatMap(({ document, source }) => {
    if (!hasTrigger(document)) return [];
    const called = referencesOf(document).flatMap(({ to, name }) => (to === "capability" ? [name] : []));
    const isProbe = document.kind === "Probe";
    const missing = (isProbe ? called : [document.name, ...called]).find((name) => !may(by, "call", name));
    if (missing === undefined) return [];
    const message =
      `${isProbe ? "its tasks" : "the runs that its trigger starts"} have the rights of ${quote(by.identity)}, ` +
      `who may not call ${quote(missing)}; ` +
      `apply it with a token that was made with --call ${shellWord(missing)}`;
    return [{ ...source.at, message }];
  });
}

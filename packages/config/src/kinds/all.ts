import { quote } from "@agent-reach/protocol";
import type { Document } from "../stored.ts";
import { action } from "./action.ts";
import type { Kind, Reference } from "./kind.ts";
import { limit } from "./limit.ts";
import { policy } from "./policy.ts";
import { probe } from "./probe.ts";
import { workflow } from "./workflow.ts";

export const kinds: ReadonlyMap<string, Kind> = new Map(
  [policy, limit, workflow, action, probe].map((kind) => [kind.kind, kind]),
);

/** The stored format's version vouches that every stored kind is known. */
const kindOf = ({ kind }: Document): Kind => kinds.get(kind) as Kind;

/** The document in its usual spelling. It reads back as the same one. */
export function yamlOf(document: Document): string {
  const { kind, spec, applier } = document;
  const note = applier ? [`# triggered with the rights of ${quote(applier.identity)}, token ${applier.tokenId}`] : [];
  return [`kind: ${kind}`, ...kindOf(document).fields.write(spec), ...note, ""].join("\n");
}

export function referencesOf(document: Document): Reference[] {
  return kindOf(document).references?.(document.spec as object) ?? [];
}

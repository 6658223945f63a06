import { ReachError } from "@agent-reach/protocol";

/** A checked document. Two that mean the same have the same `spec`, down to the order of its keys. */
export interface Document<Spec = unknown> {
  kind: string;
  name: string;
  /** The file that last changed it. */
  file: string;
  /** Its fields under their names in files, as plain JSON. Durations are milliseconds. */
  spec: Spec;
  /** For a probe, or a workflow that has a trigger, where authentication is on: whose rights its tasks have. */
  applier?: { identity: string; tokenId: string } | undefined;
}

export const hasTrigger = ({ kind, spec }: Document): boolean =>
  kind === "Probe" ||
  (kind === "Workflow" &&
    ["schedule", "notice"].some((field) => (spec as Record<string, unknown>)[field] !== undefined));

/** It rises with any field that an older router would pass over, since a rule must never be ignored. */
const configFormat = 1;

/** Unique within a configuration, since no kind has a space in its name. */
export const keyOf = ({ kind, name }: Pick<Document, "kind" | "name">): string => `${kind} ${name}`;

export const byKey = (a: Pick<Document, "kind" | "name">, b: Pick<Document, "kind" | "name">): number =>
  Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b));

/** One version's documents, as the registry stores them and sends them to routers. */
export function encodeConfig(documents: readonly Document[]): string {
  return JSON.stringify({ v: configFormat, documents });
}

export function decodeConfig(json: string): Document[] {
  const { v, documents } = JSON.parse(json) as { v: number; documents: Document[] };
  if (v > configFormat) {
    throw new ReachError(
      "VERSION_CONFLICT",
      `the configuration has format ${v}, and this release knows up to ${configFormat}; upgrade agent-reach`,
    );
  }
  return documents;
}

/** So that a configuration fits in a message beside the roster, and a change of all of it fits in one too. */
const maxDocuments = 1000;
const maxConfigBytes = 1024 * 1024;

/** Throws if the documents are more than a namespace may have. */
export function checkConfigSize(documents: readonly Document[]): void {
  const bytes = Buffer.byteLength(encodeConfig(documents));
  if (documents.length <= maxDocuments && bytes <= maxConfigBytes) return;
  throw new ReachError(
    "TOO_LARGE",
    `the configuration would be ${documents.length} documents of ${bytes} bytes, and a namespace holds ` +
      `${maxDocuments} documents of ${maxConfigBytes} bytes at most; prune some, or use another namespace`,
  );
}

import { setImmediate } from "node:timers/promises";
import { quote, ReachError } from "@agent-reach/protocol";
import { choice } from "./fields/scalars.ts";
import { withoutFormat } from "./file-format.ts";
import { kinds } from "./kinds/all.ts";
import type { Kind } from "./kinds/kind.ts";
import { fullAllowance } from "./source/allowance.ts";
import { parseFile, type SourceFile } from "./source/parse.ts";
import { folded, listed, nearest, type Problem, placeOf, type Report } from "./source/problems.ts";
import { type Mapping, shown, type Value } from "./source/tree.ts";
import { type Document, keyOf } from "./stored.ts";

export type { SourceFile };

/** What some files say, before it is set beside the configuration that is there. */
export interface Draft {
  files: readonly string[];
  /** By key. Those with mistakes are here too, as far as they could be read, so that their names count. */
  documents: Map<string, { document: Document; source: Value }>;
  problems: Problem[];
  /** Whether every document was read as far as its name. If not, one that seems to be missing may be there. */
  complete: boolean;
}

const maxFiles = 1000;
export const maxTextBytes = 1024 * 1024;
const maxFileNameLength = 1024;

const kindField = choice([...kinds.keys()]);

export function readFiles(files: readonly SourceFile[]): Draft {
  const steps = reading(files);
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}

/** For a service. The schemas of some hundred actions take seconds to compile, and leases must be renewed meanwhile. */
export async function readFilesInTurns(files: readonly SourceFile[]): Promise<Draft> {
  const steps = reading(files);
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    await setImmediate();
  }
}

/** It yields after each document's parsing, and after its reading. */
function* reading(files: readonly SourceFile[]): Generator<void, Draft> {
  checkSizes(files);
  const draft: Draft = { files: files.map(({ name }) => name), documents: new Map(), problems: [], complete: true };
  const report: Report = (at, message) => void draft.problems.push({ ...at, message });
  const allowance = fullAllowance();
  for (const file of files) {
    const before = draft.problems.length;
    const sources: Value[] = [];
    for (const source of parseFile(file, allowance, report)) yield void sources.push(source);
    draft.complete &&= draft.problems.length === before;
    for (const source of sources) {
      const document = readDocument(source, report);
      const earlier = document && draft.documents.get(keyOf(document));
      if (!document) draft.complete = false;
      else if (!earlier) draft.documents.set(keyOf(document), { document, source });
      else report(source.at, `${titleOf(document)} is also at ${placeOf(earlier.source.at)}; keep one, or join them`);
      yield;
    }
  }
  return draft;
}

export const titleOf = ({ kind, name }: Pick<Document, "kind" | "name">): string => `${kind} ${quote(name)}`;

function readDocument(source: Value, report: Report): Document | undefined {
  const start = listed(
    [...kinds.keys()].map((kind) => `"kind: ${kind}"`),
    "or",
  );
  if (source.type !== "mapping") {
    return report(source.at, `this document is ${shown(source)}; give fields, one to a line, starting with ${start}`);
  }
  const readable = withoutFormat(source, report);
  if (!readable) return undefined;
  const entries: Mapping["entries"] = new Map(readable.entries);
  const [key, entry] = [...entries].find(([given]) => folded(given) === "kind") ?? [];
  if (key === undefined || !entry) {
    if (entries.has("openapi")) {
      return report(source.at, 'this is an OpenAPI document; write actions from it with "reach import openapi"');
    }
    const slip = nearest("kind", entries.keys());
    return report(
      source.at,
      `this document has no "kind"; ${slip ? `in place of ${quote(slip)}, write` : "add"} ${start}`,
    );
  }
  const kind = kindField.read(entry.value, "kind", report);
  if (!kind) return undefined;
  entries.delete(key);
  // How a JSON file names its schema to an editor.
  entries.delete("$schema");
  const { fields, namedBy } = kinds.get(kind) as Kind;
  const spec = fields.read({ ...source, entries }, `this ${kind}`, report) as Record<string, unknown> | undefined;
  const name = spec?.[namedBy];
  return typeof name === "string" ? { kind, name, file: source.at.file, spec } : undefined;
}

function checkSizes(files: readonly SourceFile[]): void {
  const bytes = files.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
  if (files.length > maxFiles || bytes > maxTextBytes) {
    throw new ReachError(
      "TOO_LARGE",
      `there are ${bytes} bytes in ${files.length} file${files.length > 1 ? "s" : ""}, and one apply takes ` +
        `${maxTextBytes} bytes in ${maxFiles} files at most; apply fewer at a time`,
    );
  }
  for (const { name } of files) {
    if (name !== "" && name.length <= maxFileNameLength) continue;
    throw new ReachError(
      "INVALID_ARGUMENT",
      `a file's name is ${quote(name)}; give 1 to ${maxFileNameLength} characters`,
    );
  }
}

import { checkConfigSize, maxTextBytes, readFiles, type SourceFile } from "@agent-reach/config";
import { hasReason, quote, ReachError } from "@agent-reach/protocol";
import { contentOf } from "./action/credentials.ts";
import { ActionWriter, type WrittenAction } from "./action/writer.ts";
import { membersOf, proseOf } from "./document/data.ts";
import { operationsOf } from "./document/operations.ts";
import { readDocument } from "./document/read.ts";
import { type NamedOperation, prefixOf, withNames } from "./names.ts";
import type { ImportOptions } from "./options.ts";
import { chosen } from "./selection.ts";
import { attempt, Unsupported } from "./unsupported.ts";
import { commentOf } from "./yaml.ts";

/** What became of one operation. */
export interface Outcome {
  name: string;
  method: string;
  path: string;
  tags: string[];
  /** Why it has no action. */
  unsupported?: string;
  notes: string[];
}

export interface Imported {
  /** It passes `reach apply` in a namespace that holds nothing else. */
  yaml: string;
  operations: Outcome[];
  /** Every origin that the actions reach, for their tokens too. */
  hosts: string[];
  /** What each secret that they name must hold. */
  secrets: Record<string, string>;
}

type Converted = { outcome: Outcome; action?: WrittenAction };

/** What an import would make of each chosen operation, however many there are. */
export function listOperations(file: SourceFile, options: ImportOptions = {}): Outcome[] {
  const { operations, convert } = prepare(file, options);
  return operations.map((operation) => convert(operation).outcome);
}

export function importActions(file: SourceFile, options: ImportOptions = {}): Imported {
  const { heading, operations, convert } = prepare(file, options);
  const converted: Converted[] = [];
  let bytes = 0;
  for (const operation of operations) {
    const each = convert(operation);
    bytes += Buffer.byteLength(each.action?.yaml ?? "");
    if (bytes > maxTextBytes) {
      throw tooMany(operations, `the first ${converted.length + 1} already pass ${maxTextBytes} bytes`);
    }
    converted.push(each);
  }
  const outcomes = converted.map(({ outcome }) => outcome);
  const actions = converted.flatMap(({ action }) => action ?? []);
  if (actions.length === 0) throw noneImported(outcomes);
  const missing = outcomes.flatMap(({ method, path, unsupported }) =>
    unsupported ? [commentOf(`Not imported: ${method} ${path}: ${unsupported}.`)] : [],
  );
  const yaml = [commentOf(heading) + missing.join(""), ...actions.map((action) => action.yaml)].join("---\n");
  checkFits(yaml, operations);

  const auths = actions.flatMap((action) => action.auths);
  if (auths.length === 0 && options.secrets?.length) {
    const problem = "the document asks for no credential in these operations, so --secret would do nothing";
    throw new ReachError("INVALID_ARGUMENT", `${problem}; add --auth, such as --auth bearer, or leave it out`);
  }
  const urls = [
    ...actions.flatMap(({ endpoints }) => endpoints.map(({ base }) => base)),
    ...auths.map((auth) => auth.tokenUrl),
  ];
  const hosts = new Set(urls.flatMap((url = "") => (URL.canParse(url) ? new URL(url).origin : [])));
  const secrets = Object.fromEntries(auths.map((auth) => [auth.secret, contentOf(auth)]));
  return { yaml, operations: outcomes, hosts: [...hosts], secrets };
}

function prepare(
  file: SourceFile,
  options: ImportOptions,
): { heading: string; operations: NamedOperation[]; convert(operation: NamedOperation): Converted } {
  const root = readDocument(file);
  const info = membersOf(root.info);
  const [title, version] = [proseOf(info.title, 200), proseOf(info.version, 50)];
  const prefix = prefixOf(options.prefix, title);
  const all = withNames(operationsOf(root), prefix);
  if (all.length === 0) throw new ReachError("INVALID_ARGUMENT", `${quote(file.name)} has no operation under "paths"`);
  const writer = new ActionWriter(root, all, prefix, options);
  return {
    heading: `Actions for ${title ?? "an API"}${version ? ` ${version}` : ""}, written by "reach import openapi".`,
    operations: chosen(all, options),
    convert(operation) {
      const { name, method, path, tags } = operation;
      const action = attempt(() => checked(writer.write(operation, name)));
      if (!(action instanceof Unsupported))
        return { outcome: { name, method, path, tags, notes: action.notes }, action };
      return { outcome: { name, method, path, tags, unsupported: action.message, notes: [] } };
    },
  };
}

/** By the code that `reach apply` runs, so that the rules of actions are in one place. */
function checked(action: WrittenAction): WrittenAction {
  let problem: string | undefined;
  try {
    problem = readFiles([{ name: "action", text: action.yaml }]).problems[0]?.message;
  } catch (error) {
    if (!hasReason(error, "TOO_LARGE")) throw error;
    problem = "it is larger than one apply takes";
  }
  if (problem) throw new Unsupported(`"reach apply" would refuse its action: ${problem}`);
  return action;
}

function checkFits(text: string, operations: readonly NamedOperation[]): void {
  try {
    // Each stored document holds the name of its file, which is not known yet.
    const { documents } = readFiles([{ name: "a/path/of/ample/length/to/the/file/of/actions.yaml", text }]);
    checkConfigSize([...documents.values()].map(({ document }) => document));
  } catch (error) {
    if (!hasReason(error, "TOO_LARGE")) throw error;
    throw tooMany(operations, error.message.replace(/^with "[^"]*" |;.*/g, ""));
  }
}

const maxNamedTags = 20;

function tooMany(operations: readonly NamedOperation[], measure: string): ReachError {
  const counts = new Map<string, number>();
  for (const tag of operations.flatMap(({ tags }) => tags)) counts.set(tag, (counts.get(tag) ?? 0) + 1);
  const tags = [...counts].slice(0, maxNamedTags).map(([tag, count]) => `${quote(tag)} (${count})`);
  const more = counts.size > maxNamedTags ? ` and ${counts.size - maxNamedTags} more` : "";
  return new ReachError(
    "TOO_LARGE",
    `nothing was written: the actions of ${operations.length} operations are more than a namespace takes (${measure}); ` +
      `choose fewer with --tag or --operation, as --list shows them${tags.length > 0 ? `. Tags: ${tags.join(", ")}${more}` : ""}`,
  );
}

/** A reason that all of them share, such as a missing server, is given once. */
function noneImported(outcomes: readonly Outcome[]): ReachError {
  const lines = outcomes.map(({ method, path, unsupported }) => `${method} ${path}: ${unsupported}`);
  const isShared = new Set(outcomes.map(({ unsupported }) => unsupported)).size === 1 && lines.length > 1;
  const causes = isShared ? [`${lines[0]}`, `and so for the other ${lines.length - 1}`] : lines;
  const message =
    lines.length > 0 ? ["no operation can be imported:", ...causes].join("\n") : "--except leaves no operation";
  return new ReachError("INVALID_ARGUMENT", message);
}

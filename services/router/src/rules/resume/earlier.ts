// Finding what earlier runs did, in the store or in history.
import { childId, hasReason, namesBlobs, unpackPayload } from "@agent-reach/protocol";
import { renewBlobs } from "../../blobs.ts";
import { entryChecks } from "../../callers/entry-checks.ts";
import type { Inquirer } from "../../callers/inquiries.ts";
import type { Found } from "../../history/lookup.ts";
import { keys } from "../../keys.ts";
import { isFinal, type TaskRecord } from "../../task/record.ts";
import { parseSuccessor } from "../rerun/rule.ts";
import type { Reused } from "./rule.ts";

type Finder = Pick<Inquirer, "reader" | "lookup">;

/** A run copies what it reuses, so an older one matters only for what no run since has got as far as. */
const maxRuns = 16;

export function runsUpTo({ id, resumes = [] }: TaskRecord): string[] {
  return [id, ...resumes].slice(0, maxRuns);
}

/** The child with this key of the newest run that has one, among those that the task resumes. */
export async function earlierChild(finder: Finder, resuming: TaskRecord, key: string): Promise<Found | undefined> {
  for (const run of resuming.resumes ?? []) {
    const found = await find(finder, childId(run, key));
    if (found?.task.record.parentId === run && isSameRequest(found.task.record, resuming)) return found;
  }
  return undefined;
}

/** Once a run is in history, anybody can submit a task under its id, and retry that. */
function isSameRequest(earlier: TaskRecord, resuming: TaskRecord): boolean {
  const askers = ({ caller, requester = caller, formerRequesters = [] }: TaskRecord): string[] => [
    requester,
    ...formerRequesters,
  ];
  return earlier.tokenId === undefined || askers(earlier).some((identity) => askers(resuming).includes(identity));
}

/** The last of the retries of a task that has ended, which has got furthest. Undefined if there is none. */
export async function latestRetry(finder: Finder, first: TaskRecord): Promise<Found | undefined> {
  const seen = new Set([first.id]);
  let latest: Found | undefined;
  for (let { id, state } = first; state !== "succeeded"; { id, state } = latest.task.record) {
    const successor = await finder.reader.record(keys.successor(id));
    const next = successor && parseSuccessor(id, successor.value);
    const found = next && !seen.has(next) && (await find(finder, next));
    if (!found || !isFinal(found.task.record.state)) break;
    seen.add(next);
    latest = found;
  }
  return latest;
}

/** Makes sure of what a succeeded task refers to. Its entries may be past their retention, and a write must not name those. */
export async function reuse({ scope }: Pick<Inquirer, "scope">, { task, output }: Found): Promise<Reused> {
  const { id, entryIds } = task.record;
  const payload = unpackPayload(output as string);
  if (namesBlobs(payload)) await renewBlobs(scope, payload);
  const checks = entryIds && entryChecks(scope);
  const gone = await Promise.all(entryIds?.map(async (entry) => (await checks?.read(entry))?.refusal) ?? []);
  return { id, output: output as string, entryIds: entryIds?.filter((_, index) => !gone[index]) };
}

function find({ lookup }: Finder, id: string): Promise<Found | undefined> {
  return lookup.find(id, { input: true, output: true }).catch((error) => {
    if (!hasReason(error, "NOT_FOUND")) throw error;
    return undefined;
  });
}

import { checkId, checkName, maxWrittenEntries, type Principal, ReachError, toFailure } from "@agent-reach/protocol";
import {
  type NewEntry,
  Retention,
  type WriteEntriesResponseSchema,
  type WriteResultSchema,
} from "@agent-reach/protocol/context";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Hub } from "../hub.ts";
import { checkDraft } from "./draft.ts";
import { idFor } from "./ids.ts";
import { Round, type Verdict, type Write } from "./round.ts";
import { spellingWarning } from "./spelling.ts";

type Result = MessageInitShape<typeof WriteResultSchema>;
type Response = MessageInitShape<typeof WriteEntriesResponseSchema>;

/** One call's entries: a read of their parents, then one insert. */
export async function writeEntries(
  hub: Hub,
  secret: string,
  writer: Principal,
  entries: NewEntry[],
): Promise<Response> {
  if (entries.length > maxWrittenEntries) {
    const message = `${entries.length} entries were sent at once, and the limit is ${maxWrittenEntries}; send them in parts`;
    throw new ReachError("TOO_LARGE", message);
  }
  const { traceId = "", project = "", tree = "" } = writer.attempt ?? {};
  if (traceId !== "") checkId("metadata reach-trace", traceId);
  if (project !== "") checkName("metadata reach-project", project);
  if (tree !== "") checkId("metadata reach-tree", tree);
  const writes = entries.map((entry) => {
    try {
      return checkWrite(hub, secret, writer, entry);
    } catch (error) {
      if (error instanceof ReachError) return error;
      throw error;
    }
  });

  // The first round takes every id for new. A round fails only because another has stored or removed one of its entries.
  for (let expectRepeats = false; ; expectRepeats = true) {
    const round = await Round.begin(hub, writer, writes, expectRepeats);
    const verdicts: Verdict[] = [];
    for (const write of writes) verdicts.push(write instanceof ReachError ? write : await round.judge(write));
    // One that is refused now, as in a project that has closed since, may be a repeat of one that was stored.
    if (!expectRepeats && verdicts.some((verdict, at) => verdict instanceof ReachError && verdict !== writes[at]))
      continue;
    const now = await round.commit();
    if (now === undefined) continue;
    const results = verdicts.map((verdict) => resultOf(verdict, now));
    return { results, author: writer.identity, traceId, createdAtMs: BigInt(now) };
  }
}

function checkWrite({ limits }: Hub, secret: string, writer: Principal, entry: NewEntry): Write {
  const draft = checkDraft(idFor(entry, writer, secret), entry, limits);
  const lifetimeMs =
    entry.retention === Retention.TRANSIENT ? limits.transientRetentionMs : limits.partialResultRetentionMs;
  const row = Object.assign(draft, {
    author: writer.identity,
    task_id: writer.attempt?.taskId ?? "",
    trace_id: writer.attempt?.traceId ?? "",
    tree: writer.attempt?.tree ?? "",
    lifetimeMs: draft.retention === Retention.TRANSIENT ? lifetimeMs : 0,
  });
  return { row, keyed: entry.key !== "", project: entry.project || writer.attempt?.project || "" };
}

function resultOf(verdict: Verdict, now: number): Result {
  if (verdict instanceof ReachError) return { error: toFailure(verdict) };
  const duplicate = "repeat" in verdict;
  const { id, project, retention, lifetimeMs, type } = duplicate ? verdict.repeat : verdict;
  return {
    id,
    duplicate,
    project,
    retention,
    expiresAtMs: BigInt(lifetimeMs && now + lifetimeMs),
    warning: spellingWarning(type),
  };
}

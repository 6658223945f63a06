import {
  checkId,
  checkName,
  frameBytes,
  mayIn,
  type Principal,
  ReachError,
  type ResponseInit,
} from "@agent-reach/protocol";
import {
  type DeadLetterFilter,
  DeadLetterFilterSchema,
  type DeadLetter as DeadLetterMessage,
  DeadLetterSchema,
  type ListDeadLettersRequest,
  type OperatorService,
} from "@agent-reach/protocol/operator";
import { create } from "@bufbuild/protobuf";
import { notOwn } from "../access/task-rights.ts";
import { keys } from "../keys.ts";
import { pageLimitOf } from "../page-limit.ts";
import { type DeadLetter, letterRemoval, readLetter } from "../rules/dead-letters/letter.ts";
import type { Space } from "../space.ts";
import { maxRead, maxScanned, stampIn } from "../stamp-pages.ts";
import { labelsOf } from "../task/draft.ts";

/** A letter's score is its stamp, in microseconds and shared with no other, so one marks where a page ended. */
export async function listDeadLetters(
  { reader }: Space,
  request: ListDeadLettersRequest,
  principal: Principal,
): Promise<ResponseInit<typeof OperatorService.method.listDeadLetters>> {
  const { filter = create(DeadLetterFilterSchema), pageToken } = request;
  const limit = pageLimitOf(request.limit);
  checkFilter(filter);
  const index = keys.deadLetters;
  const min = stampAt(filter.sinceAtMs ?? 0n);
  const until = filter.untilAtMs === undefined ? Number.MAX_SAFE_INTEGER : stampAt(filter.untilAtMs + 1n) - 1;
  let max = Math.min(until, pageToken ? stampIn(pageToken, "dead letters") : until);
  const total = mayIn(principal, "read", "tasks") ? await reader.size(index) : undefined;
  const letters: DeadLetterMessage[] = [];
  let bytes = 0;
  for (let scanned = 0; ; ) {
    const listed = await reader.range({ index, min, max, reverse: true, limit: maxRead });
    const found = await Promise.all(listed.map(({ member }) => readLetter(reader, member)));
    for (const [place, { score }] of listed.entries()) {
      const letter = found[place];
      if (letter && matches(letter, filter) && mayIn(principal, "read", "tasks", letter.capability)) {
        if (letters.length === limit || bytes > frameBytes) return { letters, total, nextPageToken: `${score}` };
        letters.push(letterMessage(letter, score));
        bytes += Buffer.byteLength(JSON.stringify(letter));
      }
      max = score - 1;
    }
    if (listed.length < maxRead) return { letters, total };
    scanned += maxRead;
    if (scanned >= maxScanned) return { letters, total, nextPageToken: `${max}` };
  }
}

export async function getDeadLetter(
  { reader }: Space,
  taskId: string,
  principal: Principal,
): Promise<DeadLetterMessage> {
  checkId("the task id", taskId);
  const [letter, { scores }] = await Promise.all([
    readLetter(reader, taskId),
    reader.read({ scores: [{ index: keys.deadLetters, member: taskId }] }),
  ]);
  if (!letter || scores[0] === undefined) throw noLetter(taskId);
  if (!mayIn(principal, "read", "tasks", letter.capability)) throw notOwn(principal, taskId, "read");
  return letterMessage(letter, scores[0]);
}

/** All or none, so that a refusal leaves nothing half done. */
export async function demandLetters({ reader }: Space, taskIds: string[], principal: Principal): Promise<void> {
  if (mayIn(principal, "admin", "tasks")) return;
  const letters = await Promise.all(taskIds.map((id) => readLetter(reader, id)));
  const foreign = letters.find((letter) => letter && !mayIn(principal, "admin", "tasks", letter.capability));
  if (foreign) throw notOwn(principal, foreign.taskId, "admin");
}

/** Gives whether this call removed it. */
export async function dropDeadLetter({ reader, committer }: Space, taskId: string): Promise<boolean> {
  const letter = await readLetter(reader, taskId);
  if (!letter) return false;
  const { applied } = await committer.commit({
    guards: [{ on: "member", index: keys.deadLetters, member: taskId, present: true }],
    writes: letterRemoval(taskId, letter.capability),
  });
  return applied;
}

export function noLetter(taskId: string): ReachError {
  const message = `task ${taskId} is not a dead letter, or has been replayed or dropped`;
  return new ReachError("NOT_FOUND", `${message}; see "reach dead-letters", or use "reach retry"`, { taskId });
}

function stampAt(ms: bigint): number {
  return Math.min(Math.max(0, Number(ms) * 1000), Number.MAX_SAFE_INTEGER);
}

function checkFilter({ capability, reason, agent, labels }: DeadLetterFilter): void {
  if (capability) checkName("the capability", capability);
  if (reason) checkName("the reason", reason);
  if (agent) checkName("the agent", agent);
  labelsOf(labels);
}

function matches(letter: DeadLetter, { capability, reason, agent, labels }: DeadLetterFilter): boolean {
  return (
    (!capability || capability === letter.capability) &&
    (!reason || reason === letter.reason) &&
    (!agent || agent === letter.agent) &&
    Object.entries(labels).every(([name, value]) => letter.labels?.[name] === value)
  );
}

function letterMessage({ v: _, createdAt, ...letter }: DeadLetter, stamp: number): DeadLetterMessage {
  const times = { createdAtMs: BigInt(createdAt), failedAtMs: BigInt(Math.floor(stamp / 1000)) };
  return create(DeadLetterSchema, { ...letter, ...times });
}

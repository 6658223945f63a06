// A dead letter can be replayed, and a cached result given out, after its task is archived. Each stays among the
// referrers of what it needs, and is listed once more so that it can be taken out again.
import type { Member, Write } from "@agent-reach/store";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { DutyParts } from "../../patrol/duty.ts";
import { advance, type Cursors } from "../../patrol/walk.ts";

type Holder = "letter" | "cache";

interface Hold {
  v: number;
  taskId: string;
  indexes: string[];
}

const format = 1;
const pageSize = 200;

export function hold(holder: Holder, taskId: string, indexes: string[], score: number): Write[] {
  const member = JSON.stringify({ v: format, taskId, indexes } satisfies Hold);
  return [
    { op: "add", index: keys.holds(holder), member, score },
    ...indexes.map((index): Write => ({ op: "add", index, member: `${holder}:${taskId}`, score })),
  ];
}

/** Ends the holds of cached results that have expired, and of the next few thousand letters if they have gone. */
export async function releaseHolds(parts: DutyParts, cursors: Cursors): Promise<void> {
  const { reader, scope } = parts;
  const expired = { index: keys.holds("cache"), max: scope.store.now(), limit: pageSize };
  for (let more = true; more && !scope.loops.signal.aborted; ) {
    const page = await reader.range(expired);
    await release(parts, "cache", page);
    more = page.length === pageSize;
  }
  const visits = new Map([[keys.holds("letter"), (page: Member[]) => releaseLetters(parts, page)]]);
  await advance(parts, cursors, { name: `letters of ${scope.namespace}`, visits, pageSize, maxPages: 25 });
}

/** Where no router is at work, an expired letter stays listed. */
async function releaseLetters(parts: DutyParts, page: Member[]): Promise<void> {
  const { store, limits } = parts.scope;
  const listings = page.map(({ member }) => ({ index: keys.deadLetters, member: parseHold(member).taskId }));
  const { scores } = await parts.reader.read({ scores: listings });
  const gone = page.filter(
    ({ score }, at) => scores[at] === undefined || score + limits.historyRetentionMs < store.now(),
  );
  await release(parts, "letter", gone);
}

async function release({ committer }: DutyParts, holder: Holder, holds: Member[]): Promise<void> {
  if (holds.length === 0) return;
  const members = holds.map(({ member }) => member);
  const writes = members
    .map(parseHold)
    .flatMap(({ taskId, indexes }) =>
      indexes.map((index): Write => ({ op: "remove", index, members: [`${holder}:${taskId}`] })),
    );
  await committer.commit({ guards: [], writes: [...writes, { op: "remove", index: keys.holds(holder), members }] });
}

function parseHold(text: string): Hold {
  const parsed = JSON.parse(text) as Hold;
  checkFormat(`a hold of task ${parsed.taskId}`, parsed.v, format);
  return parsed;
}

import { quote } from "@agent-reach/protocol";
import type { Guard, Member, Write } from "@agent-reach/store";
import type { AlertData } from "../../alerts/outbox.ts";
import type { Chore, ChoreParts } from "../../chores.ts";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import { publishAlert } from "../../notices/alert.ts";
import { timerRemoval } from "../../task/change.ts";
import { readLetter } from "./letter.ts";
import { deadLetterTimer } from "./rule.ts";
import { trimDeadLetters } from "./trim.ts";

interface LetterAlert extends AlertData {
  count: number;
  example: { taskId: string; reason: string | undefined; message: string | undefined };
}

/** A capability's latest alert. Its record is never deleted, so that its version only rises. */
interface LatestAlert {
  v: number;
  /** The stamp of the newest letter that it counts. */
  upTo: number;
  /** Stored before it is published, so that whichever replica gets it out, it counts the letters up to `upTo`. */
  unsent?: LetterAlert;
  sentAt: number;
}

const format = 1;
const page = 1000;

/** Takes one step towards telling of a capability's new dead letters. While its timer stays due, the next follows. */
export const tellOfDeadLetters: Chore = async (parts, capability) => {
  const { scope, reader, committer, timers } = parts;
  const { store, limits } = scope;
  await trimDeadLetters(parts);
  const [key, index] = [keys.deadLetterAlert(capability), keys.untold(capability)];
  const { records, sizes, ranges } = await reader.read({
    records: [key],
    sizes: [index],
    ranges: [
      { index, limit: 1 },
      { index, limit: 1, reverse: true },
    ],
  });
  const version = records[0]?.version ?? 0;
  const latest: LatestAlert = records[0] ? JSON.parse(records[0].value) : { v: format, upTo: 0, sentAt: 0 };
  checkFormat(`the alert for ${quote(capability)}`, latest.v, format);
  const [oldest, newest] = ranges.flat();
  const quietUntil = latest.sentAt + limits.alertQuietMs;
  const commit = (write: Write, guard: Guard = { on: "version", key, version }): Promise<unknown> =>
    committer.commit({ guards: [guard], writes: [write] });
  const save = (alert: LatestAlert): Promise<unknown> =>
    commit({ op: "put", key, version: version + 1, value: JSON.stringify(alert) });

  if (latest.unsent) {
    // The alert matters more than what it is about, which only keeps a failing workflow from answering its own.
    const found = await parts.lookup.find(latest.unsent.example.taskId).catch(() => undefined);
    const about = found?.task.record;
    await publishAlert(parts, { kind: "dead_letters", key: `${latest.upTo}`, data: latest.unsent, about });
    await save({ v: format, upTo: latest.upTo, sentAt: store.now() });
  } else if (!oldest || !newest) {
    await commit(timerRemoval(deadLetterTimer, capability), { on: "size", index, atMost: 0 });
  } else if (oldest.score <= latest.upTo) {
    const told = await reader.range({ index, max: latest.upTo, limit: page });
    await commit({ op: "remove", index, members: told.map(({ member }) => member) });
  } else if (store.now() < quietUntil) {
    await commit({ op: "add", index: keys.timers, member: `${deadLetterTimer}:${capability}`, score: quietUntil });
    timers.expect(quietUntil);
  } else {
    await save({ ...latest, upTo: newest.score, unsent: await alertOf(parts, capability, sizes[0] ?? 0, newest) });
  }
};

async function alertOf(parts: ChoreParts, capability: string, count: number, newest: Member): Promise<LetterAlert> {
  const { reader, scope } = parts;
  const { maxDeadLetters } = scope.limits;
  const [letter, total] = await Promise.all([readLetter(reader, newest.member), reader.size(keys.deadLetters)]);
  const full = total >= maxDeadLetters ? `; the list is full at ${maxDeadLetters}, and drops its oldest` : "";
  return {
    capability,
    count,
    example: { taskId: newest.member, reason: letter?.reason, message: letter?.message },
    message: `${quote(capability)} has ${count} new dead letter${count === 1 ? "" : "s"}${full}`,
    nextStep: 'see "reach dead-letters", mend the cause, then replay or drop them',
  };
}

// Alerts on work that nobody takes. It goes by queue, and reads only the first few tasks of one.
import { quote } from "@agent-reach/protocol";
import type { Member } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";
import { publishAlert } from "../notices/alert.ts";
import type { Announcer } from "../notices/announce.ts";
import { capabilitiesInUse } from "../patrol/capabilities.ts";
import { type DutyParts, startDuty } from "../patrol/duty.ts";
import { advance } from "../patrol/walk.ts";
import { digestOf } from "../task/digest.ts";
import { demandOf } from "../task/selector.ts";
import { type Obstacle, obstacleTo } from "./obstacle.ts";
import { Survey, type SurveyParts } from "./survey.ts";

type Parts = DutyParts & SurveyParts & Announcer;

/** A queue with a task that has stood in it for too long. */
interface Stall {
  taskId: string;
  queuedAt: number;
  size: number;
  obstacle: Obstacle;
}

const format = 1;
const looksInWindow = 15;
const minLookMs = 50;
/** A task that was delayed, or is retried, joins its queue at the front, ahead of those that have stood there longer. */
const maxFirsts = 10;
/** An operator has asked for these waits. */
const intended: ReadonlySet<Obstacle["reason"]> = new Set(["paused", "rate_limit", "concurrency_limit"]);

export function watchForUntaken(parts: Parts): void {
  const periodMs = Math.max(minLookMs, Math.ceil(parts.scope.limits.untakenAlertMs / looksInWindow));
  startDuty(parts, { name: "looking for untaken work", periodMs }, async (cursors) => {
    const visitOf = (capability: string) => async (page: Member[]) => {
      const survey = await Survey.open(parts);
      const found = await Promise.all(page.map(({ member }) => stallOf(parts, survey, member, periodMs)));
      const stalls = found.filter((stall) => stall !== undefined);
      if (stalls.length > 0) await alert(parts, capability, stalls);
    };
    const visits = new Map((await capabilitiesInUse(parts)).map((name) => [keys.queues(name), visitOf(name)]));
    await advance(parts, cursors, { name: "queues", visits, pageSize: 100, maxPages: 50 });
  });
}

async function stallOf(parts: Parts, survey: Survey, queueId: string, periodMs: number): Promise<Stall | undefined> {
  const { untakenAlertMs } = parts.scope.limits;
  const index = keys.queue(queueId);
  const size = await survey.size(index);
  if (size === 0) return undefined;
  const obstacle = await obstacleTo(survey, demandOf(queueId), size);
  // The wait counts from the end of the hold, so a backlog that is just being let through raises no alert.
  const key = keys.restrained(digestOf(queueId));
  if (intended.has(obstacle.reason)) {
    const mark = { op: "put", key, version: 1, value: `{"v":${format}}`, ttlMs: untakenAlertMs + periodMs } as const;
    await parts.committer.commit({ guards: [], writes: [mark] });
    return undefined;
  }
  const cutoff = survey.now - untakenAlertMs;
  const firsts = await survey.range({ index, max: cutoff * 1000, limit: maxFirsts });
  if (firsts.length === 0 || (await parts.reader.record(key))) return undefined;
  for (const task of await Promise.all(firsts.map(({ member }) => survey.task(member)))) {
    if (task?.record.state !== "queued" || task.claim || task.record.probe) continue;
    const { id, createdAt, queuedAt = createdAt } = task.record;
    if (queuedAt <= cutoff) return { taskId: id, queuedAt, size, obstacle };
  }
  return undefined;
}

/** The record's life is the quiet time. It is made first, so an alert that was cut short is sent again under its key. */
async function alert(parts: Parts, capability: string, stalls: Stall[]): Promise<void> {
  const { scope, reader, committer } = parts;
  const key = keys.untaken(capability);
  const stored = await reader.record(key);
  const now = scope.store.now();
  const fresh = { v: format, at: now, sent: false };
  const { v, at, sent } = stored ? (JSON.parse(stored.value) as typeof fresh) : fresh;
  checkFormat("an alert's record", v, format);
  if (sent) return;
  const put = (before: number, version: number, value: typeof fresh): Promise<{ applied: boolean }> =>
    committer.commit({
      guards: [{ on: "version", key, version: before }],
      writes: [{ op: "put", key, version, value: JSON.stringify(value), ttlMs: scope.limits.alertQuietMs }],
    });
  if (!stored && !(await put(0, at, fresh)).applied) return;

  const { taskId, queuedAt, obstacle } = stalls.reduce((a, b) => (b.queuedAt < a.queuedAt ? b : a));
  const since = new Date(queuedAt).toISOString();
  const data = {
    capability,
    count: stalls.reduce((sum, { size }) => sum + size, 0),
    example: { taskId, reason: obstacle.reason, message: obstacle.message },
    queuedAt: since,
    message: `work for ${quote(capability)} has been queued since ${since}, and nobody has taken it: ${obstacle.message}`,
    nextStep: `see "reach why ${taskId}"`,
  };
  if (await publishAlert(parts, { kind: "untaken", key: JSON.stringify([capability, at]), data })) {
    scope.log.warn({ taskId }, data.message);
  }
  await put(at, at + 1, { v: format, at, sent: true });
}

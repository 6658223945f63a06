import { quote } from "@agent-reach/protocol";
import type { Chore, ChoreParts } from "../chores.ts";
import { liftHold } from "../ledger/task-timers.ts";
import { publishAlert } from "../notices/alert.ts";
import { unjudged } from "../rules/probes/rule.ts";
import type { Round, TaskRecord } from "../task/record.ts";
import { setResult, withdrawResult } from "./registry.ts";
import { readSeries, replacing, type Series, type StoredSeries } from "./series.ts";
import { probeOf } from "./targets.ts";
import { expiryOf } from "./times.ts";
import { verdictOn } from "./verdict.ts";

/** After a round that did not get its turn, the next comes this soon at the latest. */
const secondChanceMs = 60_000;

/** Judges a probe's final task, and tells the registry. Each step is safe to repeat. */
export const reportResult: Chore = async (parts, id) => {
  const record = (await parts.reader.task(id))?.record;
  if (record?.probe && record.holds?.includes(unjudged) && !(await report(parts, record, record.probe))) return;
  await liftHold(parts, id, unjudged);
};

/** False if the series changed meanwhile, and it must be done again. */
async function report(parts: ChoreParts, record: TaskRecord, round: Round): Promise<boolean> {
  const { scope, reader } = parts;
  const { series: id, dueAt } = round;
  const subject = { ...round, capability: record.capability };
  const stored = await readSeries(reader, id);
  const probe = stored && probeOf(await parts.roster.refresh(), id, stored.series);
  if (stored && probe) {
    const earlier = stored.series.result;
    if (earlier && earlier.dueAt > dueAt) return true;
    const [input = "null", output] = await Promise.all([reader.input(record), reader.output(record)]);
    const verdict = verdictOn(record, probe, input, output);
    if (!verdict) return !missedItsTurn(record) || bringForward(parts, id, stored);
    const { passed, message } = verdict;
    const expiresAt = expiryOf(probe, dueAt, record.endedAt as number);
    const regressed = earlier?.dueAt === dueAt ? earlier.regressed : earlier?.passed === true && !passed;
    if (
      earlier?.dueAt !== dueAt &&
      !(await save(parts, id, stored, { result: { dueAt, passed, regressed, expiresAt } }))
    )
      return false;
    await setResult(scope, subject, {
      ...verdict,
      taskId: record.id,
      atMs: BigInt(dueAt),
      expiresAtMs: BigInt(expiresAt),
    });
    if (regressed) await alert(parts, record, round, message);
  }
  // If the probe went meanwhile, its results may have been withdrawn before this one arrived.
  if (!probe || !(await readSeries(reader, id))) await withdrawResult(scope, subject, dueAt);
  return true;
}

function missedItsTurn({ state, error }: TaskRecord): boolean {
  return state === "timed_out" || error?.reason === "AGENT_LOST" || error?.reason === "QUEUE_FULL";
}

async function bringForward(parts: ChoreParts, id: string, stored: StoredSeries): Promise<boolean> {
  const dueAt = parts.scope.store.now() + secondChanceMs;
  return (stored.series.dueAt ?? 0) <= dueAt || save(parts, id, stored, { dueAt });
}

async function save(parts: ChoreParts, id: string, stored: StoredSeries, changes: Partial<Series>): Promise<boolean> {
  const times = { now: parts.scope.store.now(), wakeAt: changes.dueAt };
  return (await parts.committer.commit(replacing(id, stored, { ...stored.series, ...changes }, times))).applied;
}

async function alert(parts: ChoreParts, record: TaskRecord, round: Round, why: string): Promise<void> {
  const { id: taskId, capability } = record;
  const { probe, agent, agentVersion } = round;
  const message = `${quote(agent)} ${agentVersion} has begun to fail the probe ${quote(probe)} of ${quote(capability)}: ${why}`;
  const data = { probe, capability, agent, agentVersion, taskId, message, nextStep: `see "reach task ${taskId}"` };
  await publishAlert(parts, { kind: "probe", key: taskId, data, about: record });
}

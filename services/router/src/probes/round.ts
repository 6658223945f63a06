import { render, toJson } from "@agent-reach/config/expressions";
import { type Probe, probeCaller } from "@agent-reach/config/policies";
import { type FailureData, hasReason, ReachError, toFailure, toPayload } from "@agent-reach/protocol";
import { PayloadSchema, Priority, type TaskSpec, TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Chore, ChoreParts } from "../chores.ts";
import { lifetimeOf } from "../rules/probes/rule.ts";
import { isFinal } from "../task/record.ts";
import { withdrawResult } from "./registry.ts";
import { readSeries, removal, replacing, type Series, taskIdOf, ticketOf } from "./series.ts";
import { probeOf, selectorFor, termsOf } from "./targets.ts";
import { nextRound } from "./times.ts";

/** Its value is the probe's name. */
const probeLabel = "reach.probe";

/** Takes a series one step on. If another replica has changed it meanwhile, the commit fails and the timer stays due. */
export const startRound: Chore = async (parts, id) => {
  const { scope, reader, committer } = parts;
  const stored = await readSeries(reader, id);
  if (!stored) return void (await committer.commit(removal(id, stored)));
  // The store first, so that the view is no older than the one that the record was written from. While the registry
  // is away this throws, and rounds wait: their results would have nowhere to go.
  const roster = await parts.roster.refresh();
  const { series } = stored;
  const now = scope.store.now();
  const save = async (changes: Partial<Series>, wakeAt: number): Promise<void> =>
    void (await committer.commit(replacing(id, stored, { ...series, ...changes }, { now, wakeAt })));

  const probe = probeOf(roster, id, series);
  if (!probe) {
    if (series.result) await withdrawResult(scope, series, series.result.dueAt);
    return void (await committer.commit(removal(id, stored)));
  }
  const selector = selectorFor(roster, series);
  if (!selector) {
    // It rests for as long as it has a result to withdraw, or may yet get one.
    const until = Math.max(series.result?.expiresAt ?? 0, (series.startedAt ?? 0) + lifetimeOf(probe.timeoutMs));
    return until > now ? save({ dueAt: undefined }, until) : void (await committer.commit(removal(id, stored)));
  }
  const { dueAt, startedAt } = series;
  const terms = termsOf(probe);
  // A round that is due already stays so, since another replica may have stored its task.
  if (dueAt === undefined || series.terms !== terms) return save({ terms, dueAt: Math.min(dueAt ?? now, now) }, now);
  if (dueAt > now) return save({}, dueAt);

  const next = nextRound(probe, dueAt, now);
  const earlier = startedAt === undefined ? undefined : await reader.task(taskIdOf(scope.namespace, id, startedAt));
  if (earlier && !isFinal(earlier.record.state)) return save({ dueAt: next }, next);
  const spec = create(TaskSpecSchema, {
    id: taskIdOf(scope.namespace, id, dueAt),
    capability: probe.capability,
    selector,
    // Or a backlog would cost an agent its mark just when it is most in demand.
    priority: Priority.HIGH,
    timeoutMs: BigInt(probe.timeoutMs),
    labels: { [probeLabel]: probe.name },
  });
  await submit(parts, spec, probe, { id, series, dueAt });
  await save({ dueAt: next, startedAt: dueAt }, next);
};

/** A refusal has no caller to go to, so it is a failed task. */
async function submit(
  parts: ChoreParts,
  spec: TaskSpec,
  probe: Probe,
  due: { id: string; series: Series; dueAt: number },
  failure?: FailureData,
): Promise<void> {
  const { id, series, dueAt } = due;
  const round = { series: id, probe: probe.name, agent: series.agent, agentVersion: series.agentVersion, dueAt };
  const sequel = { ticket: ticketOf(id, dueAt), mandate: { tokenId: probe.tokenId }, probe: round, failure };
  try {
    spec.input ??= create(PayloadSchema, toPayload(failure ? "null" : inputOf(probe, dueAt)));
    await parts.submitter.submit(spec, { namespace: parts.scope.namespace, identity: probeCaller }, sequel);
  } catch (error) {
    // Another replica has stored it, or has moved the series on.
    if (hasReason(error, "VERSION_CONFLICT") || hasReason(error, "IDEMPOTENCY_CONFLICT")) return;
    if (failure || !(error instanceof ReachError) || error.reason === "UNAVAILABLE") throw error;
    await submit(parts, spec, probe, due, toFailure(error));
  }
}

function inputOf({ input }: Probe, dueAt: number): string {
  return toJson(render(input, { schedule: { at: new Date(dueAt).toISOString() } }), "the probe's input").text;
}

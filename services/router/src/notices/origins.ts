import { randomUUID } from "node:crypto";
import { checkId, type Limits, type Principal, quote, ReachError, type TraceContext } from "@agent-reach/protocol";
import type { NoticeSpec } from "@agent-reach/protocol/notice";
import type { DetachedFrom } from "@agent-reach/protocol/task";
import type { Store } from "@agent-reach/store";
import { demandFollow } from "../access/topic-rights.ts";
import type { Ties } from "../callers/detachment.ts";
import { pastHopLimit } from "../rules/hop-limit/rule.ts";
import { digestOf } from "../task/digest.ts";
import { type Heritage, heritageOf } from "../task/heritage.ts";
import type { TaskRecord } from "../task/record.ts";
import { joining } from "../telemetry/tracing.ts";
import { heritageKey, parseHeritage } from "./heritage.ts";

export interface Publisher extends Pick<Principal, "namespace" | "identity" | "grant"> {
  /** The task whose handler publishes, as the store has it. */
  task?: TaskRecord | undefined;
}

/** To the task or the notice that a publisher was acting on. */
export type TiesOf = (origin: DetachedFrom) => Promise<Ties | undefined>;

/**
 * Gives, for each notice of one call, the heritage of the task or the notice that led to it, or throws if it is past
 * the hop limit. A task's own notices never are: the work that they start is judged instead.
 */
export async function originsOf(
  { store, limits }: { store: Store; limits: Limits },
  publisher: Publisher,
  specs: readonly NoticeSpec[],
  tiesOf: TiesOf,
): Promise<(spec: NoticeSpec, sender: TraceContext | undefined) => Heritage | undefined> {
  const { namespace, identity, task } = publisher;
  if (task) {
    const heritage = heritageOf(task);
    return () => heritage;
  }
  const ids = [...new Set(specs.map(({ causeId }) => causeId))].filter((id) => id !== "");
  const records = ids.length > 0 ? (await store.read(namespace, { records: ids.map(heritageKey) })).records : [];
  const causes = new Map(records.map((stored, at) => [ids[at], stored && parseHeritage(stored.value)]));
  const left = new Map(specs.flatMap(({ detachedFrom }) => (detachedFrom ? [[idOf(detachedFrom), detachedFrom]] : [])));
  const kept = new Map(await Promise.all([...left].map(async ([id, origin]) => [id, await tiesOf(origin)] as const)));
  return ({ id, topic, causeId, detachedFrom }, sender) => {
    const { fences, markedAbove } = (detachedFrom && kept.get(idOf(detachedFrom))) ?? {};
    // It begins a chain of its own, which is the only way to hand them down.
    if (fences || markedAbove) {
      return { traceId: digestOf(id || randomUUID()), chain: [], requester: identity, fences, markedAbove };
    }
    if (causeId === "") return undefined;
    checkId("the id of the notice's cause", causeId);
    const cause = causes.get(causeId);
    if (cause) demandFollow(publisher, causeId, cause);
    const origin = cause ?? { ...joining(digestOf(causeId), sender), chain: [{ id: causeId }], requester: identity };
    const excess = pastHopLimit(origin.chain, { id, topic }, limits.maxHops);
    if (excess) throw new ReachError("HOP_LIMIT", `publishing on ${quote(topic)} ${excess}`);
    return origin;
  };
}

const idOf = ({ taskId, noticeId }: DetachedFrom): string => taskId || noticeId;

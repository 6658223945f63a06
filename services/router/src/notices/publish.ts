import { randomUUID } from "node:crypto";
import {
  checkId,
  checkName,
  demand,
  type FailureData,
  jsonOf,
  parsePayload,
  quote,
  ReachError,
  toFailure,
  traceContextOf,
} from "@agent-reach/protocol";
import type { NoticeSpec } from "@agent-reach/protocol/notice";
import { contextOf, nested } from "../telemetry/tracing.ts";
import { Appender, type AppenderParts, type Candidate, candidateOf, isSame } from "./appender.ts";
import type { NoticeData } from "./notice-log.ts";
import { originsOf, type Publisher, type TiesOf } from "./origins.ts";
import { checkTopic } from "./topics.ts";
import type { Triggers } from "./triggers.ts";

export interface Published {
  noticeId: string;
  duplicate?: boolean;
  error?: FailureData | undefined;
}

/** One call of Publish. */
export async function publish(
  parts: AppenderParts,
  publisher: Publisher,
  specs: NoticeSpec[],
  triggers: Triggers,
  tiesOf: TiesOf,
  signal: AbortSignal,
): Promise<Published[]> {
  const { maxRpcTasks } = parts.limits;
  if (specs.length > maxRpcTasks) {
    throw new ReachError("TOO_LARGE", `${specs.length} notices are past the limit of ${maxRpcTasks} in one call`);
  }
  const originOf = await originsOf(parts, publisher, specs, tiesOf);
  const items = specs.map((spec) => {
    try {
      const notice = admit(parts, publisher, spec);
      const sender = spec.detachedFrom ? undefined : traceContextOf(spec.traceContext);
      const cause = originOf(spec, sender);
      const origin = cause && { ...cause, tracing: nested(cause.traceId, cause.tracing, sender) };
      notice.traceId = origin?.traceId;
      notice.traceContext = origin ? contextOf(origin.tracing) : sender;
      return { spec, own: candidateOf(notice, keyOf(publisher, spec), origin) };
    } catch (error) {
      return { spec, error: toFailure(error) };
    }
  });
  const candidates = items.flatMap(({ own }) => own ?? []);
  const appender = new Appender(parts, publisher.namespace, signal, triggers);
  const firsts = firstOfEach(candidates);
  await appender.append(firsts.values());
  // Where the first differs from what the mesh has, a later one may not.
  const seconds = firstOfEach(
    candidates.filter((own) => {
      const first = firsts.get(own.recordKey);
      return first?.fate === "conflict" && first.isRival?.(own);
    }),
  );
  await appender.append(seconds.values());
  return items.map(({ spec, own, error }) =>
    own
      ? answerTo(spec, own, (seconds.get(own.recordKey) ?? firsts.get(own.recordKey)) as Candidate)
      : { noticeId: spec.id, error },
  );
}

/** With tokens a key is its publisher's own, so that nobody can use it up ahead of them. No name holds a line break. */
function keyOf({ identity, grant }: Publisher, { idempotencyKey }: NoticeSpec): string {
  return grant && idempotencyKey ? `${identity}\n${idempotencyKey}` : idempotencyKey;
}

/** Of those that share a key or an id, the first stands for all. */
function firstOfEach(candidates: Candidate[]): Map<string, Candidate> {
  const firsts = new Map<string, Candidate>();
  for (const candidate of candidates) if (!firsts.has(candidate.recordKey)) firsts.set(candidate.recordKey, candidate);
  return firsts;
}

function admit({ store, limits }: AppenderParts, publisher: Publisher, spec: NoticeSpec): NoticeData {
  const { identity, task } = publisher;
  const { id, topic, idempotencyKey } = spec;
  const json = jsonOf(spec.data, "the notice's data");
  if (id !== "") checkId("the notice's id", id);
  if (idempotencyKey !== "") checkName("the idempotency key", idempotencyKey);
  checkTopic(topic);
  demand(publisher, "publish", topic);
  parsePayload("the notice's data", json, limits.maxInlinePayloadBytes, "INVALID_ARGUMENT");
  return { id: id || randomUUID(), topic, json, publisher: identity, atMs: store.now(), taskId: task?.id };
}

function answerTo({ id, idempotencyKey }: NoticeSpec, own: Candidate, first: Candidate): Published {
  const noticeId = first.notice.id;
  const same = isSame(own.notice, first.notice);
  if (first.fate !== "conflict" && same) {
    // A resend of the very notice that has the key is no duplicate: its publisher never had the first answer.
    return { noticeId, duplicate: noticeId !== id && (first !== own || first.fate === "repeat") };
  }
  const message = idempotencyKey
    ? `the idempotency key ${quote(idempotencyKey)} was used on this topic with other data; send the same data, or use a new key`
    : `the id ${quote(id)} belongs to a notice with another topic or other data; use a new id`;
  return { noticeId, error: toFailure(new ReachError("IDEMPOTENCY_CONFLICT", message)) };
}

import {
  type FailureData,
  frameBytes,
  hasReason,
  inlineJsonOf,
  isId,
  type Principal,
  packPayload,
  parsePayload,
  residentNamed,
} from "@agent-reach/protocol";
import type { TaskSpec } from "@agent-reach/protocol/task";
import { tiesOf } from "../callers/detachment.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Lookup } from "../history/lookup.ts";
import type { Reader } from "../ledger/reader.ts";
import { heritageKey, parseHeritage } from "../notices/heritage.ts";
import { marksOf } from "../rules/audit/rule.ts";
import type { Scope } from "../scope.ts";
import { type Heritage, heritageOf } from "../task/heritage.ts";
import { agentOf, type TaskRecord } from "../task/record.ts";
import { actorOf, type LineFields } from "./line.ts";
import { redact, unknownSecrets } from "./redact.ts";
import { RelatedSecrets } from "./related-secrets.ts";

export interface RefusalParts {
  scope: Scope;
  roster: RosterFollower;
  reader: Reader;
  lookup: Lookup;
}

export interface RefusedTask {
  principal: Principal;
  spec: TaskSpec | undefined;
  error: Pick<FailureData, "reason" | "message">;
  address?: string | undefined;
}

/** The mesh's own faults, and a client's going away. */
const noRefusals: ReadonlySet<string> = new Set(["UNAVAILABLE", "INTERNAL", "CANCELED"]);

export const isRefusal = (reason: string): boolean => !noRefusals.has(reason);

/** Notes a task that was not stored. */
export function auditRefusedTask(parts: RefusalParts, refused: RefusedTask): void {
  const { principal, spec, address } = refused;
  const { reason } = refused.error;
  if (!isRefusal(reason)) return;
  const what = { act: "Submit", capability: spec?.capability, reason, address };
  parts.scope.audit.write({ ...actorOf(principal), kind: "refusal", outcome: "refused", ...what }, () =>
    detailsOf(parts, refused),
  );
}

/** A wait on the Exchange is refused by itself, and not as an RPC. */
export function auditRefusedWait(
  { audit }: Scope,
  principal: Principal,
  error: FailureData | undefined,
  act: "WaitTask" | "WatchTask",
): void {
  if (error?.reason !== "PERMISSION_DENIED") return;
  const what = { kind: "refusal", outcome: "refused", act, reason: error.reason } as const;
  audit.write({ ...actorOf(principal), ...what }, () => ({ message: error.message }));
}

/** The mesh calls an arbiter for a runaway, whose own line has the input. */
export function auditRefusedArbiter({ audit, namespace }: Scope, runaway: TaskRecord, error: FailureData): void {
  const { id: parentId, caller: identity, tokenId = "", traceId, requester } = runaway;
  const what = { kind: "refusal", outcome: "refused", act: "Submit", capability: runaway.runaway?.arbiter } as const;
  // A schema's message can name a key of that input.
  const message = error.reason === "INVALID_INPUT" ? undefined : error.message;
  const details = { message, parentId, traceId, requester };
  audit.write({ namespace, identity, tokenId, ...what, reason: error.reason }, () => details);
}

async function detailsOf(
  { roster, reader, lookup }: RefusalParts,
  { principal, spec, error }: RefusedTask,
): Promise<LineFields> {
  if (!spec) return { message: error.message };
  const view = roster.loaded ? roster.current : await roster.refresh();
  const asker = spec.parent && (await reader.task(spec.parent.taskId));
  const parent = asker?.record;
  const above = parent && heritageOf(parent);
  const markedAbove = spec.parent ? above?.markedAbove : await markedBehind(spec, principal, { reader, lookup });
  const others = await new RelatedSecrets(lookup).of({ markedAbove });
  // The orchestrator and the bridge call for the caller of their task. A token's holder may name any parent.
  const isResident = principal.grant ? principal.grant.role : residentNamed((asker && agentOf(asker)) ?? "");
  const who =
    parent && isResident && isResident !== "admin" ? { identity: parent.caller, tokenId: parent.tokenId } : {};
  const origin = { ...who, parentId: parent?.id, traceId: above?.traceId, requester: above?.requester };
  let value: unknown;
  try {
    value = parsePayload("the input", inlineJsonOf(spec.input), frameBytes, "INVALID_INPUT");
  } catch (unread) {
    // What is far past the limit would take more memory to redact than any input that is taken.
    if (hasReason(unread, "TOO_LARGE")) return { ...origin, message: unread.message };
    // The parser's own message quotes the text.
    return { ...origin, message: "the input is not JSON" };
  }
  const call = { input: packPayload(spec.input), message: error.message };
  const shown = redact(call, marksOf(view, spec.capability, value), others);
  // A mistyped name has no marks, and its input is as secret as that of the right one.
  const isJudged = view.knows(spec.capability) && (parent !== undefined || !spec.parent);
  const { input } = isJudged ? shown : redact(call, undefined, [unknownSecrets]);
  return { ...origin, argumentsJson: input, message: shown.message };
}

/** For a task that a subscriber sends, or that is detached. */
async function markedBehind(
  { noticeId, detachedFrom }: TaskSpec,
  sender: Principal,
  finder: Pick<RefusalParts, "reader" | "lookup">,
): Promise<Heritage["markedAbove"]> {
  if (detachedFrom) return (await tiesOf(detachedFrom, sender, finder))?.markedAbove;
  const stored = isId(noticeId) && (await finder.reader.record(heritageKey(noticeId)));
  return stored ? parseHeritage(stored.value).markedAbove : undefined;
}

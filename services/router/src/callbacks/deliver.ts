import { type Conditions, callbackReport, verdictOn } from "@agent-reach/config/confirm";
import { fromJson } from "@agent-reach/config/expressions";
import { checkId, messageOf, type Principal, parsePayload, ReachError } from "@agent-reach/protocol";
import type { DeliverCallbackRequest } from "@agent-reach/protocol/callback";
import { HistoryService } from "@agent-reach/protocol/history";
import { keys } from "../keys.ts";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { isFinal, type TaskRecord } from "../task/record.ts";
import { parseRecord, stub } from "../task/record-text.ts";

/** Gives whether the callback is settled, by this body. */
export async function deliver(
  options: RouterOptions,
  spaces: Spaces,
  principal: Principal,
  { id, secretHash, bodyJson }: DeliverCallbackRequest,
): Promise<boolean> {
  checkId("the callback's id", id);
  // Hashes are compared, so the time that this takes says nothing of a secret.
  if ((await peek(options, principal.namespace, id))?.callback?.hash !== Buffer.from(secretHash).toString("base64")) {
    throw new ReachError("NOT_FOUND", "there is no such callback; use the URL exactly as the request gave it");
  }
  parsePayload("the body", bodyJson, options.limits.maxInlinePayloadBytes, "INVALID_INPUT");
  const body = bodyJson.trim();
  const { lookup, reader, ledger } = spaces.of(principal);
  const { task } = await lookup.find(id, { input: true });
  if (!isFinal(task.record.state)) {
    // A task's children are canceled a little after it has ended.
    const parent = await reader.task(task.record.parentId as string);
    if (!parent || isFinal(parent.record.state)) throw tooLate();
    if (!settles(body, JSON.parse(task.input as string))) return false;
    await ledger.apply(id, { type: "amended", amend: () => ({ state: "succeeded", output: body }) }, task);
  }
  // Whatever ended it, and whenever: a repeat is told the same as the callback that won.
  const { output } = await lookup.find(id, { output: true });
  if (output === body) return true;
  if (output === undefined) throw tooLate();
  throw new ReachError(
    "IDEMPOTENCY_CONFLICT",
    "a callback with another body has settled this already, and that stands",
  );
}

/** Anybody can name any namespace in a URL, so the replica takes none up before the secret has been checked. */
async function peek(
  { store, hub, limits }: RouterOptions,
  namespace: string,
  id: string,
): Promise<TaskRecord | undefined> {
  const [stored] = (await store.read(namespace, { records: [keys.task(id)] })).records;
  if (stored && stored.value !== stub) return parseRecord(id, stored.value);
  const asRouter = { principal: { namespace, identity: "router" }, timeoutMs: limits.requestTimeoutMs };
  let record: string | undefined;
  for await (const { tasks } of hub.stream(HistoryService.method.readTasks, { ids: [id] }, asRouter)) {
    record ??= tasks[0]?.record;
  }
  return record === undefined ? undefined : parseRecord(id, record);
}

function settles(body: string, conditions: Conditions): boolean {
  try {
    return verdictOn(callbackReport(fromJson(body)), conditions) !== "pending";
  } catch (error) {
    throw new ReachError("INVALID_INPUT", `the body does not say how the work went: ${messageOf(error)}`);
  }
}

function tooLate(): ReachError {
  return new ReachError(
    "CANCELED",
    "nothing waits for this callback any more: its time ran out, or its task has ended",
  );
}

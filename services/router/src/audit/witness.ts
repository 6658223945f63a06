import { defaultNamespace, type FailureData, fromMetadata, toFailure } from "@agent-reach/protocol";
import { type CallRequest, RouterService, type SubmitRequest, type SubmitResponse } from "@agent-reach/protocol/router";
import { type Act, bearerTokenOf, inTime, permissionOf } from "@agent-reach/service-kit";
import type { Shared } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { actorOf, type Happening, type LineFields } from "./line.ts";
import { auditRefusedTask, isRefusal } from "./refused-task.ts";
import { summaryOf } from "./summary.ts";

const { call, submit } = RouterService.method;
const itemized: ReadonlySet<string> = new Set(["Publish", "WriteEntries", "ReplayDeadLetters"]);
/** How long a line waits in memory for its trace. */
const originMs = 1000;
const onTask: ReadonlySet<string> = new Set(["CancelTask", "RetryTask", "AnswerQuestion"]);

const isDenial = (reason: string): boolean => reason === "PERMISSION_DENIED" || reason === "UNAUTHENTICATED";

/** Gives the function that hears of each RPC's ending, and writes the refusals and the administrative acts. */
export function witnessOf({ audit, tokens }: Shared, spaces: Spaces): (act: Act) => void {
  function write(act: Act, kind: Happening["kind"], error: FailureData | undefined, details?: () => LineFields): void {
    const outcome = kind === "refusal" ? "refused" : error ? "failed" : "succeeded";
    const what = { act: act.method.name, reason: error?.reason, address: addressOf(act) };
    audit.write({ ...whoMade(act), kind, outcome, ...what }, async () => ({
      message: error?.message,
      latencyMs: BigInt(Math.round(act.durationMs)),
      ...details?.(),
      // A task that is unknown, or cannot be read just now, must not cost the line the rest.
      ...(await originOf(act).catch(() => ({}))),
    }));
  }

  /** A token that has ended still shows whose it was. Anybody else is taken at their word for the namespace alone. */
  function whoMade({ method, principal, metadata }: Act): Pick<Happening, "namespace" | "identity" | "tokenId"> {
    // The gateway speaks for whoever has called it.
    if (principal && method.name === "DeliverCallback")
      return { namespace: principal.namespace, identity: "", tokenId: "" };
    if (principal) return actorOf(principal);
    const owner = tokens.ownerOf(bearerTokenOf(metadata) ?? "");
    if (owner) return actorOf({ ...owner, namespace: owner.namespace ?? defaultNamespace });
    try {
      return { namespace: fromMetadata(metadata).namespace, identity: "", tokenId: "" };
    } catch {
      return { namespace: defaultNamespace, identity: "", tokenId: "" };
    }
  }

  /** Its trace is that of the task which it is done to, or else of the one whose handler does it. */
  async function originOf({ method, principal, request }: Act): Promise<LineFields> {
    const { id, taskId = id } = (onTask.has(method.name) ? request : {}) as { id?: string; taskId?: string };
    if (!principal || !(taskId || principal.attempt)) return {};
    const { lookup } = spaces.of(principal);
    const [target, parent] = await Promise.all(
      [taskId, principal.attempt?.taskId].map(async (one) =>
        one ? (await inTime(lookup.find(one), originMs)).task.record : undefined,
      ),
    );
    return { parentId: parent?.id, traceId: (target ?? parent)?.traceId };
  }

  function witnessTasks(act: Act, error: FailureData | undefined): void {
    const { principal, method, request, response } = act;
    if (!principal) return;
    const refuse = (spec: CallRequest["task"], why: Pick<FailureData, "reason" | "message">): void =>
      auditRefusedTask(spaces.of(principal), { principal, spec, error: why, address: addressOf(act) });
    if (method === call) {
      // The error of a task that was stored names it, and is in that task's line.
      if (error && (!error.taskId || error.reason === "IDEMPOTENCY_CONFLICT"))
        refuse((request as CallRequest).task, error);
      return;
    }
    // A batch past its limit is one refusal: its sender chose how many tasks it has.
    const specs = error?.reason === "TOO_LARGE" ? [undefined] : (request as SubmitRequest).tasks;
    for (const [at, spec] of specs.entries()) {
      const why = error ?? (response as SubmitResponse).results[at]?.error;
      if (why) refuse(spec, why);
    }
  }

  return (act) => {
    const { method, principal, request, response } = act;
    const error = act.error === undefined ? undefined : toFailure(act.error);
    if (principal && (method === call || method === submit) && error?.reason !== "UNAUTHENTICATED") {
      return witnessTasks(act, error);
    }
    const { administrative } = permissionOf(method);
    // What else is asked, such as the words of a search, is content. A stranger's request is not read at all.
    const details = (): LineFields => ({
      argumentsJson: administrative && principal ? summaryOf(method.input, request) : undefined,
      resultJson: administrative && response ? summaryOf(method.output, response) : undefined,
    });
    if (error && turnsAway(method, error.reason)) {
      write(act, "refusal", error, details);
    } else if (administrative) {
      write(act, "act", error ?? refusalIn(response), details);
    }
    if (!response) return;
    for (const why of itemErrorsIn(method, response)) if (why && isDenial(why.reason)) write(act, "refusal", why);
  };
}

/** For the RPCs whose items are refused one by one. A batch's retry gives the first refusal of each page. */
function itemErrorsIn({ name }: Act["method"], response: unknown): (FailureData | undefined)[] {
  const { results = [], refusal } = response as { results?: { error?: FailureData }[]; refusal?: FailureData };
  if (name === "RetryBatch") return [refusal];
  return itemized.has(name) ? results.map(({ error }) => error) : [];
}

/** Any fault in a card counts, and a callback with a wrong secret is told only that there is no such callback. */
function turnsAway({ name }: Act["method"], reason: string): boolean {
  return (
    isDenial(reason) ||
    (name === "Attach" && isRefusal(reason)) ||
    (name === "DeliverCallback" && reason === "NOT_FOUND")
  );
}

/** Some RPCs answer a request that they turn down with its problems, and not with an error. */
function refusalIn(response: unknown): FailureData | undefined {
  const { result, refusal } = (response ?? {}) as { result?: { case?: string }; refusal?: { error?: FailureData } };
  if (result?.case !== "refusal") return refusal?.error;
  return { reason: "INVALID_ARGUMENT", message: "the files have problems, so nothing was applied", retryable: false };
}

function addressOf({ peer }: Act): string {
  return peer.replace(/:\d+$/, "");
}

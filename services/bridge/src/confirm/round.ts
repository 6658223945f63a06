import type { ConfirmSpec } from "@agent-reach/config/confirm";
import { builtIn, callbackUrlOf, childId } from "@agent-reach/protocol";
import { PermanentError, RetryAfterError, type Task, type TaskHandle } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { type Call, HttpFailure, type Reply, taskErrorOf } from "../http/index.ts";
import type { Success } from "../middleware/pipeline.ts";
import type { ConfirmationParts } from "./confirmation.ts";
import { withoutEchoes } from "./echoes.ts";
import { type Acceptance, isMiss, type Journal, type Miss } from "./journal.ts";
import { Poller } from "./poller.ts";
import { Unconfirmed } from "./recourse.ts";
import type { Verdict } from "./verdict.ts";
import { awaitVerdict, calledBack } from "./vigil.ts";

/** One request and its verdict, taken up wherever the journal says that the last attempt left off. */
export class Round {
  readonly #parts: ConfirmationParts;
  readonly #spec: ConfirmSpec;
  readonly #journal: Journal;
  readonly #input: JsonText;
  readonly #task: Task;

  constructor(parts: ConfirmationParts, spec: ConfirmSpec, journal: Journal, input: JsonText, task: Task) {
    this.#parts = parts;
    this.#spec = spec;
    this.#journal = journal;
    this.#input = input;
    this.#task = task;
  }

  async play(): Promise<Success> {
    const journal = this.#journal;
    const { last } = journal;
    if (isMiss(last) && !this.#mayRetry(last.type, 0)) throw this.#unconfirmed(last);
    const [, callback] = await Promise.all([journal.begin(this.#spec), this.#openCallback()]);
    let verdict = await (last?.type === "accepted" ? this.#watch(last, callback, true) : this.#request(callback));
    if (verdict.type === "timeout" && callback) verdict = (await this.#lastCall(callback)) ?? verdict;
    if (verdict.type === "succeeded") return verdict.reply;

    const body = verdict.type === "refused" ? this.#parts.pipeline.redacted(verdict.body).text : "null";
    const miss: Miss = { type: verdict.type, body };
    await journal.add(miss);
    const failure = this.#unconfirmed(miss, verdict.type === "timeout" ? verdict.problem : undefined);
    if (!this.#mayRetry(miss.type, 0)) throw failure;
    // Through the mesh, so that the next request backs off and keeps to the action's limits.
    throw new RetryAfterError({ afterMs: 0, message: failure.message });
  }

  /** `unrecorded` misses are counted beside the journal's. */
  #mayRetry(after: Miss["type"], unrecorded: number): boolean {
    const isSafe = after === "refused" || this.#parts.action.idempotent;
    return isSafe && this.#journal.count("refused", "timeout") + unrecorded <= this.#spec.retries;
  }

  #unconfirmed(miss: Miss, problem?: string): Unconfirmed {
    return new Unconfirmed(miss, this.#spec, this.#parts.action.idempotent, problem);
  }

  /** It is there before the request leaves, since a callback may overtake the 202. Only a refusal needs a new one. */
  async #openCallback(): Promise<TaskHandle | undefined> {
    const { callback, succeeded, failed } = this.#spec;
    if (!callback) return undefined;
    const key = this.#journal.key(`callback-${this.#journal.count("refused") + 1}`);
    return this.#task.submit(builtIn.callback, { succeeded, failed }, { key, context: null });
  }

  /** Takes a callback that has come, and closes one that nothing will wait for, so that none is accepted and ignored. */
  async #lastCall(callback: TaskHandle): Promise<Verdict | undefined> {
    const hasCome = this.#mayRetry("timeout", 1)
      ? (await this.#parts.mesh.callbackSecret(callback.id)) === undefined
      : (await callback.cancel("its time ran out")) === "succeeded";
    return hasCome ? calledBack(callback, this.#spec, this.#task) : undefined;
  }

  async #request(callback: TaskHandle | undefined): Promise<Verdict> {
    const secret = callback && (await this.#parts.mesh.callbackSecret(callback.id));
    // The target has answered an earlier request, whose reply was lost or late.
    if (callback && !secret) return calledBack(callback, this.#spec, this.#task);
    let reply: Reply;
    try {
      reply = await this.#send(this.#callFor(callback && secret ? this.#urlOf(callback.id, secret) : undefined));
    } catch (error) {
      // A callback that has come was told that it settled the task, and says what no reply did.
      if (!callback || !endsInDoubt(error)) throw error;
      if ((await callback.cancel("its request failed")) !== "succeeded") throw error;
      return calledBack(callback, this.#spec, this.#task);
    }
    if (reply.status !== 202) return { type: "succeeded", reply };
    const { url, headers } = reply;
    const acceptance: Acceptance = {
      type: "accepted",
      url,
      headers,
      body: this.#parts.pipeline.redacted(reply.body).text,
    };
    await this.#journal.add(acceptance);
    return this.#watch(acceptance, callback, false);
  }

  #urlOf(id: string, secret: string): string {
    const { gatewayUrl, namespace } = this.#parts;
    if (gatewayUrl) return callbackUrlOf(gatewayUrl, { namespace, id, secret });
    const message =
      "the action expects a callback; set REACH_GATEWAY_URL, where the bridge runs, to the gateway's address";
    throw new PermanentError(message, { code: "MISCONFIGURED" });
  }

  #callFor(callbackUrl: string | undefined): Call {
    const refusals = this.#journal.count("refused");
    const headers = {
      // Under the old key, a target would only repeat its refusal.
      ...(refusals > 0 && { "idempotency-key": childId(this.#task.requestId, `refusal-${refusals}`) }),
      ...(callbackUrl && { [this.#spec.callback?.header ?? "callback-url"]: callbackUrl }),
    };
    return { input: this.#input, task: this.#task, headers, scope: { callbackUrl } };
  }

  /** The mesh starts such a task again so that it can be parked, and so it is the journal that keeps a request from going twice. */
  async #send(call: Call): Promise<Reply> {
    const { action, target } = this.#parts;
    const { idempotent } = action;
    if (!idempotent && this.#journal.last?.type === "sending") {
      const message =
        "an attempt was cut short while it sent the request, which may or may not have taken effect, and the action " +
        `is not "idempotent"; check request ${this.#task.requestId} at its target`;
      throw new PermanentError(message, { code: "OUTCOME_UNKNOWN" });
    }
    if (!idempotent) await this.#journal.add({ type: "sending" });
    try {
      return await withoutEchoes(call, (own) => target.send(own));
    } catch (error) {
      const thrown = taskErrorOf(error, idempotent);
      const isRetried = error instanceof HttpFailure && !(thrown instanceof PermanentError);
      if (!idempotent && isRetried) await this.#journal.add({ type: "unsent" });
      throw thrown;
    }
  }

  #watch(acceptance: Acceptance, callback: TaskHandle | undefined, resumed: boolean): Promise<Verdict> {
    const { target, mesh } = this.#parts;
    const [spec, task] = [this.#spec, this.#task];
    const poller = spec.poll && new Poller(target, spec, spec.poll, { input: this.#input, task }, acceptance);
    return awaitVerdict({ task, mesh, spec, journal: this.#journal, callback, poller, resumed });
  }
}

function endsInDoubt(error: unknown): boolean {
  if (!(error instanceof PermanentError)) return false;
  return error.code === "OUTCOME_UNKNOWN" || (error.details as { outcome?: string } | undefined)?.outcome === "unknown";
}

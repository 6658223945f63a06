import { type ConfirmSpec, type PollSpec, verdictOn } from "@agent-reach/config/confirm";
import { fromJson, renderText } from "@agent-reach/config/expressions";
import { messageOf, retryAfterOf } from "@agent-reach/protocol";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { type Call, factsOf, HttpFailure, type HttpTarget } from "../http/index.ts";
import { jsonTextOf, valueIn } from "../middleware/payloads.ts";
import { withoutEchoes } from "./echoes.ts";
import type { Acceptance } from "./journal.ts";
import { judge, type Verdict } from "./verdict.ts";

const defaultIntervalMs = 2_000;
const defaultMaxPolls = 1_000;
const maxProgressLength = 4_096;

/** Asks the endpoint that accepted a request how it is going. */
export class Poller {
  /** Why the latest poll told nothing. */
  problem: string | undefined;
  /** No later poll would fare better. */
  hopeless = false;
  readonly #target: HttpTarget;
  readonly #spec: ConfirmSpec;
  readonly #poll: PollSpec;
  readonly #call: Call;
  readonly #acceptance: Acceptance;
  #retryAfterMs: number | undefined;
  #told: string | undefined;

  constructor(target: HttpTarget, spec: ConfirmSpec, poll: PollSpec, call: Call, acceptance: Acceptance) {
    this.#target = target;
    this.#spec = spec;
    this.#poll = poll;
    this.#call = call;
    this.#acceptance = acceptance;
    this.#retryAfterMs = retryAfterOf(acceptance.headers);
  }

  /** Before the next poll. */
  get waitMs(): number {
    const { timeout } = this.#spec;
    const { interval = Math.max(defaultIntervalMs, timeout / defaultMaxPolls) } = this.#poll;
    return Math.ceil(Math.min(timeout, Math.max(interval, this.#retryAfterMs ?? 0)));
  }

  /** A poll that fails says nothing of the work, so it never fails the task. */
  async ask(): Promise<Verdict | undefined> {
    this.problem = undefined;
    this.#retryAfterMs = undefined;
    try {
      const reply = await withoutEchoes(this.#followUp(), (followUp) => this.#target.follow(followUp));
      this.#retryAfterMs = retryAfterOf(reply.headers);
      const verdict = judge(reply, this.#spec);
      if (!verdict) this.#tell(reply.body);
      return verdict;
    } catch (error) {
      this.#call.task.signal.throwIfAborted();
      this.problem = messageOf(error);
      return error instanceof HttpFailure ? this.#afterFailure(error) : undefined;
    }
  }

  #followUp(): Parameters<HttpTarget["follow"]>[0] {
    const { url, interval: _interval, ...request } = this.#poll;
    const { headers, body, url: after } = this.#acceptance;
    const scope = { accepted: { headers, body: fromJson(body) } };
    const followUp = { ...this.#call, scope, after, request };
    if (request.path !== undefined) return followUp;
    try {
      const { input, task } = this.#call;
      const location =
        url === undefined
          ? headers.location
          : renderText(url, { ...scope, input: valueIn(input), task: factsOf(task) });
      if (location) return { ...followUp, location };
      throw new Error('the 202 has no Location; give "poll" a "path" or a "url"');
    } catch (error) {
      throw new HttpFailure("INVALID_INPUT", messageOf(error), { outcome: "unsent", passing: false });
    }
  }

  #afterFailure({ code, details: { status, body = null, retryAfterMs } }: HttpFailure): Verdict | undefined {
    this.#retryAfterMs = retryAfterMs;
    this.hopeless = code === "INVALID_INPUT" || code === "HOST_NOT_ALLOWED";
    // Other failures have a status too, such as that of a token's URL, which says nothing of the work.
    if (status === undefined || !code.startsWith("HTTP_")) return undefined;
    const text = jsonTextOf(body, "the reply");
    try {
      const said = verdictOn({ status, headers: {}, body: valueIn(text) }, { ...this.#spec, succeeded: "false" });
      return said === "failed" ? { type: "refused", body: text } : undefined;
    } catch {
      // An error's body seldom has the fields of a status.
      return undefined;
    }
  }

  #tell({ text }: JsonText): void {
    if (text === this.#told || text.length > maxProgressLength) return;
    this.#told = text;
    this.#call.task.progress(new JsonText(text));
  }
}

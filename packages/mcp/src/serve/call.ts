import { once } from "node:events";
import { pause, ReachError, type TraceContext, traceContextOf } from "@agent-reach/protocol";
import type { TaskEvent, TaskInfo } from "@agent-reach/sdk";
import { inputFrom } from "@agent-reach/sdk/tools";
import { type JsonText, leaveRunning } from "@agent-reach/sdk/verbatim";
import {
  type CallToolResult,
  type InputRequests,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { declaresTasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import type { Offer } from "./offers.ts";
import { Progress } from "./progress.ts";
import { canBeAsked, openQuestions, passOn, requestFor } from "./questions.ts";
import { openState, type RequestState, sealState } from "./request-state.ts";
import { resultOf } from "./results.ts";
import { handleOf } from "./tasks.ts";
import type { Visit } from "./visit.ts";

export type Reply = CallToolResult | InputRequiredResult;

/** How long a client that can poll a task is kept waiting: longer if it asked for progress, which tasks lack. */
const handOverMs = { plain: 500, withProgress: 20_000 };
/** A question is no event of the task that asks it, so it is looked for: soon at first, and then each second. */
const lookMs = { first: 25, slowest: 1000 };
/** After this much silence, a client that asked for progress is told what the task waits for. */
const silenceMs = 10_000;

/** A header may be a proxy's or the transport's span, so the call's own comes first. */
function spanOf({ mcpReq, http }: ServerContext): TraceContext | null {
  const headers = http?.req?.headers;
  const inHeaders = { traceparent: headers?.get("traceparent"), tracestate: headers?.get("tracestate") };
  return traceContextOf(mcpReq._meta as object | undefined) ?? traceContextOf(inHeaders) ?? null;
}

/** One round of a `tools/call`. It follows a mesh task until that ends, or until it is the client's turn. */
export class Call {
  readonly #visit: Visit;
  readonly #offer: Offer;
  readonly #context: ServerContext;
  readonly #resumed: RequestState | undefined;
  readonly #progress: Progress;
  readonly #over = new AbortController();
  /** Questions that a 2025 client has been sent, or that a reply in this request has been tried on. */
  readonly #handled = new Set<string>();
  #seq: number;

  constructor(visit: Visit, offer: Offer, context: ServerContext) {
    const sealed = visit.session ? undefined : context.mcpReq.requestState<string>();
    this.#visit = visit;
    this.#offer = offer;
    this.#context = context;
    this.#resumed = sealed === undefined ? undefined : openState(offer.tool.name, sealed);
    this.#progress = new Progress(context, this.#resumed?.gauge);
    this.#seq = this.#resumed?.seq ?? 0;
  }

  async run(args: unknown): Promise<Reply> {
    const { signal } = this.#context.mcpReq;
    const cancel = (): void => this.#cancel();
    if (signal.aborted) throw new ReachError("CANCELED", "the client canceled the call");
    signal.addEventListener("abort", cancel);
    try {
      const askedAgain = await this.#deliverAnswers();
      if (askedAgain) return askedAgain;
      return await new Promise<Reply>((resolve, reject) => {
        const oversee = (taskId: string): void => {
          for (const reason of [this.#whenAsked, this.#whenLong, this.#whenStopping]) {
            reason.call(this, taskId).then((reply) => reply && resolve(reply), reject);
          }
        };
        this.#follow(this.#events(args, oversee)).then(resolve, reject);
      });
    } finally {
      signal.removeEventListener("abort", cancel);
      this.#over.abort(leaveRunning);
    }
  }

  #cancel(): void {
    const { mesh, stopping } = this.#visit;
    // A stopping replica cuts its connections, which is not their clients' wish.
    this.#over.abort(stopping?.aborted ? leaveRunning : undefined);
    if (!this.#resumed || stopping?.aborted) return;
    mesh.task(this.#resumed.taskId).cancel().catch(this.#visit.disclose);
  }

  #events(args: unknown, onStored: (taskId: string) => void): AsyncIterable<TaskEvent> {
    const { mesh, session } = this.#visit;
    const { signal } = this.#over;
    if (this.#resumed) {
      onStored(this.#resumed.taskId);
      return mesh.task(this.#resumed.taskId).watch({ after: this.#seq, signal });
    }
    const { capability, signature } = this.#offer;
    const labels = session?.labelsOf?.(this.#context);
    const traceContext = spanOf(this.#context);
    return mesh.stream(capability.name, inputFrom(signature, args), { signal, onStored, labels, traceContext });
  }

  async #follow(events: AsyncIterable<TaskEvent>): Promise<CallToolResult> {
    for await (const { type, data, seq } of events) {
      if (type === "state" && data.error) throw data.error;
      if (type === "state" && data.state === "succeeded") {
        return resultOf(data.output as JsonText, this.#offer.tool.outputSchema !== undefined);
      }
      if (type === "progress") this.#progress.report((data as JsonText).text);
      this.#seq = seq;
    }
    throw new ReachError("INTERNAL", "the task's events ended before it did");
  }

  /** Also tells a waiting client why nothing happens. */
  async #whenAsked(taskId: string): Promise<Reply | undefined> {
    const { signal } = this.#over;
    const asks = canBeAsked(this.#visit, this.#context);
    if (!asks && !this.#progress.wanted) return undefined;
    for (let waitMs = asks ? lookMs.first : lookMs.slowest; ; waitMs = Math.min(1.5 * waitMs, lookMs.slowest)) {
      await pause(waitMs, signal);
      if (signal.aborted) return undefined;
      const isSilent = this.#progress.wanted && this.#progress.silentMs >= silenceMs;
      if (!asks && !isSilent) continue;
      try {
        const task = await this.#visit.mesh.task(taskId).get({ payloads: false });
        if (isSilent && task.waitingFor && !signal.aborted) this.#progress.say(task.waitingFor.message);
        const handled = this.#handled.size;
        const reply = asks ? await this.#putQuestions(task) : undefined;
        if (reply) return reply;
        // One question is often followed by the next.
        if (this.#handled.size > handled) waitMs = lookMs.first;
      } catch (error) {
        // Whatever keeps the task from being followed shows in its events.
        if (!(error instanceof ReachError)) throw error;
      }
    }
  }

  async #putQuestions(task: TaskInfo, surely = false): Promise<Reply | undefined> {
    const { session } = this.#visit;
    const responses = this.#context.mcpReq.inputResponses ?? {};
    const requests: [string, InputRequests[string]][] = [];
    for (const [key, question] of await openQuestions(this.#visit, task, surely)) {
      if (this.#handled.has(question.id) || this.#over.signal.aborted) continue;
      if (session) session.ask(task.id, question, this.#context, this.#over.signal);
      const outcome = session ? "closed" : await passOn(this.#visit, task.id, question, responses[key]);
      if (outcome === "closed") this.#handled.add(question.id);
      else requests.push([key, requestFor(question, outcome === "open" ? undefined : outcome)]);
    }
    if (requests.length === 0) return undefined;
    const inputRequests = Object.fromEntries(requests);
    return inputRequired({ inputRequests, requestState: this.#stateFor(task.id, Object.keys(inputRequests)) });
  }

  async #whenLong(taskId: string): Promise<Reply | undefined> {
    if (!declaresTasksExtension(this.#context)) return undefined;
    await pause(this.#progress.wanted ? handOverMs.withProgress : handOverMs.plain, this.#over.signal);
    if (this.#over.signal.aborted) return undefined;
    // To fail now would leave the task running with nobody who knows of it, so the client is kept waiting instead.
    const read = this.#visit.mesh.task(taskId).get({ payloads: false });
    return read.then(handleOf, () => this.#whenLong(taskId));
  }

  /** A client that is given a state and no question sends the call again, and another replica goes on with it. */
  async #whenStopping(taskId: string): Promise<Reply | undefined> {
    const { stopping, session } = this.#visit;
    if (!stopping) return undefined;
    if (!stopping.aborted) await once(stopping, "abort", { signal: this.#over.signal });
    if (!session) return inputRequired({ requestState: this.#stateFor(taskId, []) });
    const message = `the gateway is stopping; task ${taskId} goes on, and "reach task ${taskId}" will show its outcome`;
    throw new ReachError("OUTCOME_UNKNOWN", message, { taskId });
  }

  /** They come first, so that whatever ends this round, nothing that the user has typed is lost. */
  async #deliverAnswers(): Promise<Reply | undefined> {
    if (!this.#resumed?.asked.length || !canBeAsked(this.#visit, this.#context)) return undefined;
    return this.#putQuestions(await this.#visit.mesh.task(this.#resumed.taskId).get({ payloads: false }), true);
  }

  #stateFor(taskId: string, asked: string[]): string {
    return sealState(this.#offer.tool.name, { taskId, seq: this.#seq, gauge: this.#progress.gauge, asked });
  }
}

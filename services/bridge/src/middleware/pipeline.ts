import { createHash } from "node:crypto";
import type { Action, StageSpec } from "@agent-reach/config/actions";
import { fromJson, render } from "@agent-reach/config/expressions";
import { messageOf, quote } from "@agent-reach/protocol";
import { type Middleware, type MiddlewareContext, PermanentError, type Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import type { Log } from "@agent-reach/service-kit";
import { loadModule, middlewareFailed, plain } from "./modules.ts";
import { jsonTextOf, valueIn } from "./payloads.ts";
import { Privacy } from "./privacy.ts";
import { Redactor } from "./redactor.ts";

/** A request's success, with no secret in it. */
export interface Success {
  status: number;
  headers: Readonly<Record<string, string>>;
  body: JsonText;
}

export type Perform = (input: JsonText, task: Task) => Promise<Success>;

export interface PipelineParts {
  namespace: string;
  middlewareDir: string | undefined;
  log: Log;
}

type Modules = ReadonlyMap<StageSpec, Middleware>;

const maxLoggedLength = 4096;

/** One action's middleware. It is outside the HTTP client, so it meets neither an address nor a credential. */
export class Pipeline {
  readonly #action: Action;
  readonly #parts: PipelineParts;
  readonly #redactors = new Map<StageSpec, Redactor>();
  readonly #privacy: Privacy;

  constructor(action: Action, parts: PipelineParts) {
    this.#action = action;
    this.#parts = parts;
    for (const stage of action.middleware) if (stage.redact) this.#redactors.set(stage, new Redactor(stage.redact));
    this.#privacy = new Privacy([...this.#redactors.values()]);
  }

  async run(given: JsonText, task: Task, perform: Perform): Promise<JsonText> {
    if (this.#action.middleware.length === 0) return (await perform(given, task)).body;
    const began = performance.now();
    try {
      const modules = await this.#loadModules();
      const input = await this.#before(given, task, modules);
      const reply = await perform(input, this.#privacy.task(task));
      const output = await this.#after(reply, input, task, modules);
      this.#log(task, began, { input: given, output }, { status: reply.status });
      return output;
    } catch (thrown) {
      const error = this.#privacy.error(thrown, given);
      // An attempt that is parked or canceled has not failed.
      if (!task.signal.aborted) this.#log(task, began, { input: given }, { error: messageOf(error) });
      throw error;
    }
  }

  /** For what is recorded of a reply before the middleware has had it. */
  redacted(body: JsonText): JsonText {
    return this.#redactors.size === 0 ? body : this.#privacy.payload(body);
  }

  async #loadModules(): Promise<Modules> {
    const { middlewareDir, log } = this.#parts;
    const modules = new Map<StageSpec, Middleware>();
    for (const stage of this.#action.middleware) {
      if (stage.module) modules.set(stage, await loadModule(middlewareDir, stage.module, log));
    }
    return modules;
  }

  async #before(given: JsonText, task: Task, modules: Modules): Promise<JsonText> {
    let input = given;
    for (const [stage, module] of modules) {
      try {
        const changed = await module.request?.(plain(valueIn(input)), this.#contextOf(stage, task));
        if (changed !== undefined) input = jsonTextOf(changed, "the input");
      } catch (error) {
        throw failureOf(stage, "before the request was sent", error);
      }
    }
    return input;
  }

  async #after({ status, headers, body }: Success, sent: JsonText, task: Task, modules: Modules): Promise<JsonText> {
    let output = body;
    for (const stage of this.#action.middleware) {
      const [redactor, module] = [this.#redactors.get(stage), modules.get(stage)];
      if (!stage.normalize && !redactor && !module?.response) continue;
      try {
        let changed: unknown;
        if (redactor) changed = redactor.value(valueIn(output));
        else {
          const reply = { status, headers, output: valueIn(output), input: valueIn(sent) };
          changed = stage.normalize
            ? render(stage.normalize, reply)
            : await module?.response?.(plain(reply) as typeof reply, this.#contextOf(stage, task));
        }
        if (changed !== undefined) output = jsonTextOf(changed, "the output");
      } catch (error) {
        throw this.#privacy.error(failureOf(stage, `after the request had succeeded with ${status}`, error), body);
      }
    }
    return output;
  }

  #contextOf({ options = "null" }: StageSpec, task: Task): MiddlewareContext {
    const { id: taskId, requestId, traceId, attempt, caller, labels, signal } = task;
    const own = { action: this.#action.name, namespace: this.#parts.namespace, options: plain(fromJson(options)) };
    return { ...own, taskId, requestId, traceId, attempt, caller, labels: { ...labels }, signal };
  }

  #log(
    task: Task,
    began: number,
    payloads: Record<string, JsonText>,
    ending: { status?: number; error?: string },
  ): void {
    const { name: action, middleware } = this.#action;
    const wanted = middleware.flatMap(({ log }) => (log && (ending.error || drawOf(task) < log.sample) ? [log] : []));
    const { log } = this.#parts;
    if (wanted.length === 0 || log.level === "silent") return;
    const bodies = Object.entries(wanted.some((each) => each.bodies) ? payloads : {}).map(([side, payload]) => [
      side,
      this.#privacy.payload(payload).text.slice(0, maxLoggedLength),
    ]);
    const { id: taskId, traceId, attempt, caller } = task;
    const line = {
      action,
      taskId,
      traceId,
      attempt,
      caller,
      latencyMs: Math.round(performance.now() - began),
      ...ending,
    };
    // The file asked for these lines, so they are written at whatever level the rest are.
    log
      .child({}, { level: "info" })
      .info({ ...line, ...Object.fromEntries(bodies) }, `the action ${ending.error ? "failed" : "succeeded"}`);
  }
}

/** From 0 to 1, and the same for a whole trace, so that a sample holds all the requests of the traces that it has. */
const drawOf = ({ traceId }: Task): number => createHash("sha256").update(traceId).digest().readUInt32BE() / 2 ** 32;

/** Never retried: the same code would meet the same data, and the request may have had its effect. */
function failureOf({ module, normalize }: StageSpec, when: string, error: unknown): PermanentError {
  const stage = module ? `the module ${quote(module)}` : normalize ? '"normalize"' : '"redact"';
  const { code, details } =
    module && error instanceof Error ? (error as Partial<PermanentError>) : ({} as Partial<PermanentError>);
  return new PermanentError(`${stage} failed ${when}: ${messageOf(error)}`, {
    code: typeof code === "string" ? code : middlewareFailed,
    details,
  });
}

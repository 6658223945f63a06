import { defaultLimits, ReachError } from "@agent-reach/protocol";
import { AssignmentSchema } from "@agent-reach/protocol/agent";
import { create } from "@bufbuild/protobuf";
import { Attempt } from "../agent/attempt.ts";
import type { Routine } from "../agent/card.ts";
import { failureOfThrown, RetryAfterError } from "../agent/failure.ts";
import { applySchema, type Side } from "../agent/schema.ts";
import { Slots } from "../agent/slots.ts";
import { RunningTask } from "../agent/task.ts";
import { onAbort } from "../connection/abort.ts";
import { runAsTask, type StandIns } from "../connection/current-task.ts";
import type { ContextEntry } from "../context/entry.ts";
import { Steps } from "../durable/steps.ts";
import { roles } from "../payloads/receive.ts";
import { currentSpan } from "../telemetry/current-span.ts";
import type { JsonText } from "../values/json.ts";
import { pack, unpack } from "./carriage.ts";
import type { LocalChildren } from "./local-children.ts";
import { unlessAborted } from "./local-task.ts";
import type { HandlerEvent, RunHandlerOptions } from "./options.ts";

export interface RunSetting
  extends Pick<
    RunHandlerOptions,
    "caller" | "labels" | "project" | "context" | "session" | "orderingKey" | "sequence"
  > {
  id: string;
  traceId: string;
  routine: Routine;
  input: JsonText;
  standIns: StandIns & { children: LocalChildren };
  /** Its reason is the error with which the handler is stopped. */
  signal: AbortSignal;
}

const connection = { namespace: "runHandler", limits: defaultLimits };

/** Runs the attempts of one task, with the `task` that an agent would give its handler. */
export class LocalRun {
  /** Whether the last attempt ended so that a mesh would make another. */
  retryable = false;
  /** Whether the last attempt's error is the mesh's verdict, and not something that the handler threw. */
  judged = false;
  readonly #setting: RunSetting;
  #attempts = 0;

  constructor(setting: RunSetting) {
    this.#setting = setting;
  }

  async attempt(report?: (event: HandlerEvent) => void): Promise<JsonText> {
    const { signal } = this.#setting;
    signal.throwIfAborted();
    const attempt = this.#nextAttempt(report);
    const stopListening = onAbort(signal, () => attempt.abort(signal.reason));
    try {
      const output = runAsTask(attempt, () => this.#handle(attempt));
      return await unlessAborted(output, attempt.signal, () => attempt.signal.reason);
    } catch (thrown) {
      this.judged ||= attempt.over;
      this.retryable =
        !this.judged && (thrown instanceof RetryAfterError || failureOfThrown(thrown).retryable === true);
      throw thrown;
    } finally {
      stopListening();
      attempt.finish({ case: "released", value: true });
    }
  }

  async #handle(attempt: Attempt): Promise<JsonText> {
    const { routine, input, standIns, context } = this.#setting;
    const { children } = standIns;
    const task = new RunningTask(attempt, children, new Steps(children), context as ContextEntry | undefined);
    this.judged = true;
    routine.unopened.input?.(input);
    const given = unpack(roles.input, input);
    const checked = routine.input ? await this.#check("input", given) : given;
    this.judged = false;
    const returned = await routine.handler(checked, task);
    this.judged = true;
    const output = pack(roles.output, routine.output ? await this.#check("output", returned) : returned);
    routine.unopened.output?.(output);
    return output;
  }

  async #check(side: Side, value: unknown): Promise<unknown> {
    const checked = await applySchema(this.#setting.routine[side] as NonNullable<Routine[Side]>, value, side);
    if (checked instanceof ReachError) throw checked;
    return checked.value;
  }

  #nextAttempt(report: ((event: HandlerEvent) => void) | undefined): Attempt {
    const { id, traceId, caller = "tester", labels = {}, project = "", orderingKey, sequence = 1 } = this.#setting;
    const number = ++this.#attempts;
    const assignment = { taskId: id, fence: String(number), attempt: number, traceId, caller, labels, project };
    const place = { session: this.#setting.session, orderingKey, sequence: BigInt(sequence) };
    return new Attempt(create(AssignmentSchema, { ...assignment, ...place, traceContext: currentSpan() }), {
      connection,
      standIns: this.#setting.standIns,
      eventBudget: { freeBytes: 0 },
      slots: new Slots(),
      slotFreed() {},
      changed(attempt) {
        const event = attempt.events?.takeUnsent()?.data;
        if (event) report?.({ type: event.case === "deltaJson" ? "delta" : "progress", data: JSON.parse(event.value) });
        if (!attempt.usage || attempt.usage === attempt.usageSent) return;
        attempt.usageSent = attempt.usage;
        report?.({ type: "usage", data: { ...attempt.usage } });
      },
    });
  }
}

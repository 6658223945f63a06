import {
  builtIn,
  childId,
  defaultLimits,
  quote,
  ReachError,
  toPayload,
  webhookCapability,
} from "@agent-reach/protocol";
import type { Children } from "../agent/task.ts";
import { draftTask, load, parentFor } from "../caller/draft.ts";
import type { TaskHandle } from "../caller/handle.ts";
import { isRefusal, quietly } from "../caller/pending.ts";
import type { TaskOptions } from "../caller/task-options.ts";
import { onAbort } from "../connection/abort.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { resultRole } from "../durable/mesh-log.ts";
import type { RecordedStep, StepLog } from "../durable/steps.ts";
import { roles } from "../payloads/receive.ts";
import type { JsonText } from "../values/json.ts";
import { digestOf, pack, unpack } from "./carriage.ts";
import { LocalTask, type Request } from "./local-task.ts";

export interface NewChild extends Request {
  input: JsonText;
  options: TaskOptions;
}

/** The steps and the children of one task, through all its attempts, under the keys that a mesh would give them. */
export class LocalChildren implements Children, StepLog {
  /** Once this is set, it is told of a step or a child that is new, in place of that being started. */
  refuseNew: ((what: string) => never) | undefined;
  /** Throws for a capability that the task may not call. */
  readonly #admit: (capability: string) => void;
  readonly #start: (child: NewChild, signal: AbortSignal) => Promise<JsonText>;
  /** By id, and by capability and idempotency key. */
  readonly #known = new Map<string, LocalTask>();
  readonly #attached: LocalTask[] = [];

  constructor(admit: (capability: string) => void, start: (child: NewChild, signal: AbortSignal) => Promise<JsonText>) {
    this.#admit = admit;
    this.#start = start;
  }

  call(capability: string, input: unknown, options: TaskOptions | undefined, task: CurrentTask): Promise<unknown> {
    const wait = async (): Promise<unknown> => {
      const { child } = await this.#join(capability, input, options, task);
      const signal = options?.signal;
      const output = quietly(child.resultFor(task, signal));
      const cancel = (): unknown => task.ending ?? child.cancel("its caller aborted the call");
      if (signal?.aborted) cancel();
      return output.finally(signal && onAbort(signal, cancel));
    };
    return quietly(wait());
  }

  async submit(
    capability: string,
    input: unknown,
    options: TaskOptions | undefined,
    task: CurrentTask,
  ): Promise<TaskHandle> {
    const { child, duplicate } = await this.#join(capability, input, options, task);
    return child.handleFor(task, duplicate);
  }

  async recall(task: CurrentTask, key: string): Promise<RecordedStep | undefined> {
    const step = this.#find(stepRequest(task, key));
    return step && { result: unpack(resultRole(key), await step.output), entries: undefined };
  }

  async record(task: CurrentTask, key: string, { result }: RecordedStep): Promise<unknown> {
    const packed = pack(resultRole(key), result);
    if (task.ending) throw task.ending;
    const request = stepRequest(task, key);
    if (!this.#find(request)) this.refuseNew?.(`ran the step ${quote(key)}`);
    this.#known.set(request.id, new LocalTask(request, async () => packed));
    return unpack(resultRole(key), packed);
  }

  parentEnded(): void {
    for (const child of this.#attached) child.cancel("its parent ended; only a detached task outlives its parent");
  }

  async #join(capability: string, value: unknown, options: TaskOptions | undefined, task: CurrentTask) {
    const parent = parentFor(task, options);
    try {
      const draft = draftTask(capability, value, options, parent, defaultLimits);
      const input = pack(roles.input, value);
      const digest = await digestOf(input);
      if (draft.cargo) load(draft, { payload: toPayload("null"), digest });
      if (parent?.ending) throw parent.ending;
      this.#admit(capability);
      if (options?.onComplete) this.#admit(options.onComplete);
      if (options?.webhook) this.#admit(webhookCapability);
      const request = { id: draft.id, capability, digest };
      const alias = options?.idempotencyKey && JSON.stringify([capability, options.idempotencyKey]);
      const earlier = this.#find(request) ?? (alias ? this.#find(request, alias) : undefined);
      if (earlier) return { child: earlier, duplicate: earlier.request.id !== request.id };

      this.refuseNew?.(`called ${quote(capability)} with ${quote(input.text)}`);
      const child = new LocalTask(request, (signal) =>
        this.#start({ ...request, input, options: options ?? {} }, signal),
      );
      this.#known.set(request.id, child);
      if (alias) this.#known.set(alias, child);
      if (parent) this.#attached.push(child);
      return { child, duplicate: false };
    } catch (error) {
      if (isRefusal(error)) parent?.blameChild(error);
      throw error;
    }
  }

  #find({ id, capability, digest }: Request, name: string = id): LocalTask | undefined {
    const found = this.#known.get(name);
    if (!found) return undefined;
    const earlier = found.request;
    if (earlier.capability === capability && earlier.digest === digest) return found;
    const message =
      `task ${earlier.id} exists, for ${quote(earlier.capability)}` +
      `${earlier.capability === capability ? " with other input" : ""}; give each different call its own key`;
    throw new ReachError("IDEMPOTENCY_CONFLICT", message, { taskId: earlier.id });
  }
}

function stepRequest({ taskId }: CurrentTask, key: string): Request {
  return { id: childId(taskId, key), capability: builtIn.step, digest: "" };
}

// One mesh task as a conversation with an outside agent. Each message is a step, and so is the end of each turn: a
// handler that runs again sends nothing twice, and takes up the outside task where it is.
import { createHash } from "node:crypto";
import { type AgentSkill, Message, type Part, Role, SendMessageRequest, type StreamResponse } from "@a2a-js/sdk";
import {
  ContentTypeNotSupportedError,
  RequestMalformedError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import { uuidOf } from "@agent-reach/protocol";
import { PermanentError, type Task } from "@agent-reach/sdk";
import { digestOf } from "../digest.ts";
import { includesJson, valuePart } from "../parts.ts";
import { Artifacts } from "./artifacts.ts";
import { type Input, type Output, outputOf, partsOf } from "./payloads.ts";
import type { Remote } from "./remote.ts";
import type { Tethers } from "./tethers.ts";
import { type Asking, type Ending, type Events, Follower } from "./turn.ts";

export interface Setting {
  remote: Remote;
  tethers: Tethers;
  skill: AgentSkill;
  onTrouble(message: string): void;
}

interface Place {
  taskId: string;
  contextId: string;
}

/** What the first message led to. `by` is the mesh's task that sent it. */
type Opening = { output: Output } | (Place & { by: string });

export class Conversation {
  readonly #setting: Setting;
  readonly #task: Task;
  readonly #takesJson: boolean;
  /** The events of the message that was just sent, until a turn takes them. */
  #events: Events | undefined;

  constructor(setting: Setting, task: Task) {
    const { skill, remote } = setting;
    this.#setting = setting;
    this.#task = task;
    this.#takesJson = includesJson(skill.inputModes.length > 0 ? skill.inputModes : remote.card.defaultInputModes);
  }

  async hold(input: Input): Promise<Output> {
    const task = this.#task;
    const { tethers } = this.#setting;
    for (let round = 1; ; round++) {
      const opening = await task.step(`message ${round}`, () => this.#open(`${round}`, input));
      if ("output" in opening) return opening.output;
      const untie = await tethers.tie(task, `outside task ${round}`, opening.taskId);
      const ending = await this.#turns(round, opening);
      if ("output" in ending || ending.failure.code !== "AUTH_REQUIRED") await untie();
      if ("output" in ending) return ending.output;
      // `reach retry` takes over the steps of a task that failed, and is meant to get past that failure.
      if (opening.by !== task.id) continue;
      throw new PermanentError(ending.failure.message, {
        code: ending.failure.code,
        details: { taskId: opening.taskId },
      });
    }
  }

  async #turns(round: number, { taskId, contextId }: Place): Promise<Exclude<Ending, { asking: Asking }>> {
    const task = this.#task;
    const { remote, onTrouble } = this.#setting;
    const artifacts = new Artifacts(task.emit);
    let answered: Asking | undefined;
    for (let turn = 1; ; turn++) {
      const number = `${round}.${turn}`;
      const follower = new Follower({ remote, task, taskId, contextId, artifacts, answered, onTrouble });
      const ending = await task.step(`turn ${number}`, () => follower.follow(this.#events));
      this.#events = undefined;
      if (!("asking" in ending)) return ending;
      answered = ending.asking;
      await this.#relay(number, answered.question, { taskId, contextId });
    }
  }

  /** Puts the agent's question to the mesh, until the agent takes an answer. */
  async #relay(turn: string, question: string, place: Place): Promise<void> {
    const task = this.#task;
    let wording = question;
    for (let tries = 1; ; tries++) {
      const number = `${turn}.${tries}`;
      const { value } = await task.ask(wording, { key: `question ${number}` });
      const refusal = await task.step(`answer ${number}`, () => this.#answer(number, value, place));
      if (refusal === null) return;
      wording = `${question}\n\n(Asked again, since the agent refused the answer: ${refusal})`;
    }
  }

  async #open(number: string, input: Input): Promise<Opening> {
    const parts = await partsOf(input, this.#takesJson);
    const { payload } = await this.#send(number, parts, { taskId: "", contextId: input.contextId ?? "" });
    if (payload?.$case === "message") {
      await this.#events?.return();
      return { output: outputOf([payload.value.parts], payload.value.contextId) };
    }
    const taskId = payload?.$case === "task" ? payload.value.id : payload?.value.taskId;
    if (payload && taskId) return { taskId, contextId: payload.value.contextId, by: this.#task.id };
    throw new PermanentError("the agent replied with neither a task nor a message", { code: "INVALID_AGENT_RESPONSE" });
  }

  /** Gives why the agent would not take it, or null. */
  async #answer(number: string, value: unknown, place: Place): Promise<string | null> {
    try {
      await this.#send(number, [valuePart(value, this.#takesJson)], place);
    } catch (error) {
      const unfit = error instanceof RequestMalformedError || error instanceof ContentTypeNotSupportedError;
      if (unfit) return this.#setting.remote.withoutSecrets(error.message).slice(0, 1000);
      // The task no longer asks, and the next turn finds out why.
      if (!(error instanceof UnsupportedOperationError || error instanceof TaskNotFoundError)) throw error;
    }
    return null;
  }

  /** Gives the first event, and keeps them all. A message that has to be sent again has the same id. */
  async #send(number: string, parts: Part[], place: Place): Promise<StreamResponse> {
    const { remote, skill } = this.#setting;
    const { requestId, signal, traceContext } = this.#task;
    const messageId = uuidOf(createHash("sha256").update(`${requestId} ${number}`).digest());
    const request = {
      ...SendMessageRequest.fromJSON({ configuration: { returnImmediately: !remote.card.capabilities?.streaming } }),
      message: {
        ...Message.fromJSON({ messageId, ...place, metadata: { skillId: skill.id } }),
        role: Role.ROLE_USER,
        parts,
      },
    };
    // With this, another mesh never takes a repeat for a new task, whatever has become of the first.
    const once = !place.taskId && { "Idempotency-Key": digestOf(messageId, place.contextId, parts) };
    const serviceParameters: Record<string, string> = { ...once, ...traceContext };
    this.#events = firstTwice(remote.client.sendMessageStream(request, { signal, serviceParameters }));
    return (await this.#events.next()).value as StreamResponse;
  }
}

/** The first event names the outside task, and is part of its turn as well. */
async function* firstTwice(events: Events): Events {
  let seen = false;
  for await (const event of events) {
    if (!seen) yield event;
    seen = true;
    yield event;
  }
  if (!seen) throw new Error("the agent's stream ended before its first event");
}

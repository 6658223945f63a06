import { createHash } from "node:crypto";
import { cutText, maxNameBytes, ReachError } from "@agent-reach/protocol";
import type { Caller } from "../caller/caller.ts";
import { parentFor } from "../caller/draft.ts";
import type { Connection } from "../connection/connection.ts";
import { type CurrentTask, currentTask } from "../connection/current-task.ts";
import type { EntryWriter } from "../context/writer.ts";
import type { Steps } from "../durable/steps.ts";
import type { GatherOptions } from "./together.ts";
import { frozen, type JsonText, plain } from "./values.ts";

export interface TogetherParts {
  connection: Connection;
  caller: Caller;
  steps: Steps;
  writer: EntryWriter;
}

const hashLength = 32;

/** One gathering or decision. In a handler, whatever depends on timing is recorded under its key. */
export class Sitting {
  readonly parts: TogetherParts;
  readonly capability: string;
  /** The same for every agent, whatever becomes of the value meanwhile. */
  readonly input: JsonText;
  /** The handler that asks, whose `allow` binds even tasks that are detached. */
  readonly asker: CurrentTask | undefined;
  /** The parent of its tasks. */
  readonly task: CurrentTask | undefined;
  readonly #key: string | undefined;

  constructor(parts: TogetherParts, kind: string, capability: string, input: unknown, options: GatherOptions) {
    this.parts = parts;
    this.capability = capability;
    this.input = frozen("the input", input);
    this.asker = currentTask(parts.connection.namespace);
    this.task = parentFor(this.asker, options);
    if (!this.task && options.key !== undefined) {
      throw new ReachError("INVALID_ARGUMENT", `option "key" of ${kind} has a meaning only in a handler; leave it out`);
    }
    if (!this.task) return;
    const { agentTags, version, context } = options;
    const asked = `${kind}-${hash(JSON.stringify([capability, agentTags, version, context]) + this.input.text)}`;
    this.#key = options.key ?? `${asked}#${this.task.occurrence(asked)}`;
  }

  /** Its own parts begin with one "~". Changing how a key is made would make sittings in flight ask twice. */
  keyOf(part: string): string | undefined {
    if (this.#key === undefined) return undefined;
    const key = `${this.#key}/${part}`;
    return Buffer.byteLength(key) <= maxNameBytes ? key : `${cutText(key, maxNameBytes - hashLength - 1)}~${hash(key)}`;
  }

  keyOfAgent(agent: string): string | undefined {
    return this.keyOf(agent.startsWith("~") ? `~${agent}` : agent);
  }

  async step<Result>(part: string, work: () => Result | Promise<Result>): Promise<Result> {
    if (!this.task) return work();
    return plain(await this.parts.steps.step(this.task, this.keyOf(part) as string, work)) as Result;
  }

  async recall<Result>(part: string): Promise<Result | undefined> {
    return this.task && (plain(await this.parts.steps.recall(this.task, this.keyOf(part) as string)) as Result);
  }
}

function hash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, hashLength);
}

import type { Action } from "@agent-reach/config/actions";
import { messageOf } from "@agent-reach/protocol";
import { checkInput } from "@agent-reach/resident";
import { PermanentError, type Task } from "@agent-reach/sdk";
import { type JsonText, type UnopenedCheck, unopenedCheck } from "@agent-reach/sdk/verbatim";
import type { HttpTarget, Reply } from "./http/contract.ts";
import { type HttpClient, taskErrorOf } from "./http/index.ts";
import { Pipeline, type PipelineParts } from "./middleware/pipeline.ts";

export interface OfferParts extends PipelineParts {
  client: HttpClient;
}

/** One version of one action, ready to be called. */
export class Offer {
  readonly action: Action;
  readonly #target: HttpTarget;
  readonly #pipeline: Pipeline;
  readonly #checkOutput: UnopenedCheck | undefined;

  constructor(action: Action, { client, ...parts }: OfferParts) {
    const { name, outputSchema } = action;
    this.action = action;
    this.#target = client.target({ ...action, namespace: parts.namespace });
    this.#pipeline = new Pipeline(action, parts);
    this.#checkOutput = outputSchema === undefined ? undefined : unopenedCheck(name, "output", outputSchema);
  }

  /** Whether an attempt that was cut short may start again. */
  get repeatable(): boolean {
    return this.action.idempotent;
  }

  async perform(input: JsonText, task: Task): Promise<JsonText> {
    checkInput(this.action, input);
    const output = await this.#pipeline.run(input, task, (...call) => this.#send(...call));
    try {
      this.#checkOutput?.(output);
    } catch (error) {
      throw new PermanentError(`the request succeeded, but ${messageOf(error)}`, { code: "INVALID_OUTPUT" });
    }
    return output;
  }

  close(): void {
    this.#target.close();
  }

  async #send(input: JsonText, task: Task): Promise<Reply> {
    try {
      return await this.#target.send({ input, task });
    } catch (error) {
      throw taskErrorOf(error, this.action.idempotent);
    }
  }
}

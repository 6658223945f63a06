import type { Action } from "@agent-reach/config/actions";
import { messageOf } from "@agent-reach/protocol";
import { checkInput } from "@agent-reach/resident";
import { PermanentError, type Task } from "@agent-reach/sdk";
import { type JsonText, type UnopenedCheck, unopenedCheck } from "@agent-reach/sdk/verbatim";
import { type ConfirmationParts, confirmed } from "./confirm/index.ts";
import type { HttpTarget, Reply } from "./http/contract.ts";
import { type HttpClient, taskErrorOf } from "./http/index.ts";
import { Pipeline, type PipelineParts } from "./middleware/pipeline.ts";

export interface OfferParts extends PipelineParts, Pick<ConfirmationParts, "mesh" | "gatewayUrl"> {
  client: HttpClient;
}

/** One version of one action, ready to be called. */
export class Offer {
  readonly action: Action;
  readonly #target: HttpTarget;
  readonly #pipeline: Pipeline;
  readonly #confirmation: ConfirmationParts;
  readonly #checkOutput: UnopenedCheck | undefined;

  constructor(action: Action, { client, ...parts }: OfferParts) {
    const { name, outputSchema } = action;
    this.action = action;
    this.#target = client.target({ ...action, namespace: parts.namespace });
    this.#pipeline = new Pipeline(action, parts);
    this.#confirmation = { ...parts, action, target: this.#target, pipeline: this.#pipeline };
    this.#checkOutput = outputSchema === undefined ? undefined : unopenedCheck(name, "output", outputSchema);
  }

  /** Whether an attempt that was cut short may start again. A confirmation itself keeps a request from going twice. */
  get repeatable(): boolean {
    return this.action.idempotent || this.action.confirm !== undefined;
  }

  async perform(input: JsonText, task: Task): Promise<JsonText> {
    checkInput(this.action, input);
    const output =
      (await confirmed(this.#confirmation, input, task)) ??
      (await this.#pipeline.run(input, task, (...call) => this.#send(...call)));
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

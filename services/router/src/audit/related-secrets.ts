import { type FailureData, hasReason } from "@agent-reach/protocol";
import type { Lookup } from "../history/lookup.ts";
import type { TaskRecord } from "../task/record.ts";
import { secretsOf, unknownSecrets } from "./redact.ts";
import { Secrets } from "./secrets.ts";

const noSecrets = new Secrets([]);

/** The marked values of other tasks that a line may quote. Each task is read once. */
export class RelatedSecrets {
  readonly #lookup: Lookup;
  readonly #read = new Map<string, Promise<Secrets | undefined>>();

  constructor(lookup: Lookup) {
    this.#lookup = lookup;
  }

  /** A task may have been handed those of the tasks that led to it, and its error may quote a child's. */
  async of({ markedAbove = [], error }: Pick<TaskRecord, "markedAbove" | "error">): Promise<Secrets[]> {
    const above = markedAbove.map(async (id) => (await this.#ofTask(id)) ?? unknownSecrets);
    // A handler can name any task as a cause, or none that exists.
    const below = causesOf(error).map(async (id) => (await this.#ofTask(id)) ?? noSecrets);
    return (await Promise.all([...above, ...below])).filter((secrets) => secrets !== noSecrets);
  }

  /** Undefined for a task that has left history. */
  #ofTask(id: string): Promise<Secrets | undefined> {
    const reading =
      this.#read.get(id) ??
      this.#lookup.find(id, { input: true, output: true }).then(
        ({ task: { record, input }, output }) =>
          record.marks ? secretsOf({ input, output }, record.marks) : noSecrets,
        (error) => {
          if (hasReason(error, "NOT_FOUND") || hasReason(error, "INVALID_ARGUMENT")) return undefined;
          throw error;
        },
      );
    this.#read.set(id, reading);
    return reading;
  }
}

function causesOf({ cause }: Partial<FailureData> = {}): string[] {
  return cause ? [...(cause.taskId ? [cause.taskId] : []), ...causesOf(cause)] : [];
}

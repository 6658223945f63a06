import { checkId, hasReason, jsonOf, parsePayload, quote, ReachError } from "@agent-reach/protocol";
import { ContextService } from "@agent-reach/protocol/context";
import type { TaskSpec } from "@agent-reach/protocol/task";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Archiver } from "../history/archiver.ts";
import { keys } from "../keys.ts";
import { BatchedReads } from "../ledger/batched-reads.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Submission } from "../rules/rule.ts";
import type { Scope } from "../scope.ts";
import { draftOf } from "../task/draft.ts";
import type { Task, TaskRecord } from "../task/record.ts";

interface Parts {
  ledger: Ledger;
  reader: Reader;
  roster: RosterFollower;
  archiver: Archiver;
}

/** Checking an entry is a courtesy, and must not hold work up for long while the hub is away. */
const entryCheckMs = 2000;

/** Turns callers' specs into stored tasks. */
export class Submitter {
  readonly #scope: Scope;
  readonly #parts: Parts;
  #lastPlace = 0;

  /** Gives the hub's refusal of an entry's id, if it has one. */
  readonly #entries = new BatchedReads<string, ReachError | undefined>(async (asks) => {
    const { hub, principal } = this.#scope;
    const checks = new Map<string, Promise<ReachError | undefined>>();
    for (const id of new Set(asks.map(({ key }) => key))) {
      const read = hub.unary(
        ContextService.method.getEntry,
        { id, omitContent: true },
        { principal, timeoutMs: entryCheckMs },
      );
      checks.set(
        id,
        read.then(
          () => undefined,
          (error) => (hasReason(error, "NOT_FOUND") ? error : undefined),
        ),
      );
    }
    for (const { key, resolve } of asks) resolve(await checks.get(key));
  });

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  /** Gives the new task's record, or undefined if this task was stored before. */
  async submit(spec: TaskSpec, caller: string): Promise<TaskRecord | undefined> {
    const { limits, replica, store } = this.#scope;
    const { ledger, roster, archiver } = this.#parts;
    const input = jsonOf(spec.input);
    const now = store.now();
    // In microseconds, so that tasks of one millisecond keep their order. Returns to the queue add to it.
    this.#lastPlace = Math.max(this.#lastPlace + 1, now * 1000);
    const draft = draftOf(spec, input.length, { caller, replica, now, place: this.#lastPlace, limits });
    const value = parsePayload("the input", input, limits.maxInlinePayloadBytes, "INVALID_INPUT");
    const parent = spec.parent && (await this.#readParent(spec.parent));
    if (draft.contextId && draft.contextId !== parent?.task?.record.contextId) {
      const refusal = await this.#entries.read(draft.contextId);
      if (refusal) throw refusal;
    }
    if (!roster.loaded) await roster.refresh();

    const submission: Submission = {
      namespace: this.#scope.namespace,
      input,
      value,
      parent,
      roster: roster.current,
      unarchived: archiver.backlog,
    };
    const task = await ledger.create(draft, submission).catch((refusal) => this.#appeal(draft, submission, refusal));
    if (!task) await this.#checkRepeat(spec, input);
    return task?.record;
  }

  checkBatchSize(count: number): void {
    const { maxBatchTasks } = this.#scope.limits;
    if (count > maxBatchTasks) {
      throw new ReachError("TOO_LARGE", `the batch has ${count} tasks, and the limit is ${maxBatchTasks}; split it`);
    }
  }

  /** Looks for the two reasons why a refusal may be wrong. Gives what `Ledger.create` would, or throws it again. */
  async #appeal(draft: TaskRecord, submission: Submission, refusal: unknown): Promise<Task | undefined> {
    const { ledger, reader, roster } = this.#parts;
    if (hasReason(refusal, "UNAVAILABLE") || hasReason(refusal, "CANCELED")) throw refusal;
    // A task that was admitted once is not judged again, whatever has changed since.
    if (await reader.record(keys.task(draft.id))) return undefined;
    if (!hasReason(refusal, "UNKNOWN_CAPABILITY") && !hasReason(refusal, "INVALID_INPUT")) throw refusal;
    // An agent that attached elsewhere a moment ago may not be in this replica's view yet.
    const fresh = await roster.refresh().catch(() => roster.current);
    if (fresh === submission.roster) throw refusal;
    return ledger.create(draft, { ...submission, roster: fresh });
  }

  async #readParent({ taskId, fence }: { taskId: string; fence: string }): Promise<Submission["parent"]> {
    checkId("the parent's id", taskId);
    return { taskId, fence, task: await this.#parts.reader.task(taskId) };
  }

  /** An id that is taken must be this same task's. Once that is in history, it is taken to be. */
  async #checkRepeat({ id, capability, parent }: TaskSpec, input: string): Promise<void> {
    const { reader } = this.#parts;
    const record = (await reader.task(id))?.record;
    if (!record) return;
    const same = record.capability === capability && record.parentId === parent?.taskId;
    if (same && ((await reader.input(record)) ?? input) === input) return;
    throw new ReachError(
      "IDEMPOTENCY_CONFLICT",
      `task ${id} exists, for ${quote(record.capability)}${same ? " with other input" : ""}; ` +
        `give each different call its own ${parent ? "key" : "id"}`,
      { taskId: id },
    );
  }
}

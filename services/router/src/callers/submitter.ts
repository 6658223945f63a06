import {
  blobIdsIn,
  checkedBudget,
  checkId,
  checkName,
  checkReference,
  hasReason,
  namesBlobs,
  type Principal,
  packPayload,
  parsePayload,
  quote,
  ReachError,
} from "@agent-reach/protocol";
import type { TaskSpec } from "@agent-reach/protocol/task";
import { renewBlobs } from "../blobs.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Archiver } from "../history/archiver.ts";
import type { Lookup } from "../history/lookup.ts";
import type { BatchedReads } from "../ledger/batched-reads.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import { Turns } from "../ledger/turns.ts";
import { callOf, hasRoomFor, noteMatch } from "../rules/idempotency/matches.ts";
import { rejoin } from "../rules/idempotency/rule.ts";
import { Duplicate, type Sequel, type Submission } from "../rules/rule.ts";
import type { Scope } from "../scope.ts";
import { draftOf } from "../task/draft.ts";
import { inherit } from "../task/heritage.ts";
import { askedFor, gaveUpUnrun, isFinal, type TaskRecord } from "../task/record.ts";
import { type EntryCheck, entryChecks } from "./entry-checks.ts";
import { handOver, isConfined } from "./hand-over.ts";
import { inquiries } from "./inquiries.ts";

interface Parts {
  ledger: Ledger;
  reader: Reader;
  lookup: Lookup;
  roster: RosterFollower;
  archiver: Archiver;
}

export interface Stored {
  /** The spec's own, unless it is a `duplicate`. */
  id: string;
  duplicate: boolean;
  /** Undefined unless this call stored it. */
  record: TaskRecord | undefined;
  /** True if the spec's own task is known to be final. */
  ended?: boolean;
}

/** Turns callers' specs into stored tasks. */
export class Submitter {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #entries: BatchedReads<string, EntryCheck>;
  readonly #keyTurns = new Turns();
  #lastPlace = 0;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
    this.#entries = entryChecks(scope);
  }

  /**
   * Those with the same ordering key are stored in the order of the calls. For a task that the router makes itself, the
   * principal has no grant.
   */
  submit(spec: TaskSpec, principal: Principal, sequel?: Sequel): Promise<Stored> {
    if (!spec.orderingKey) return this.#submit(spec, principal, sequel, false);
    return this.#keyTurns.take(spec.orderingKey, async (before) => {
      // That one will be sent again, and must not land behind this one.
      if (before?.status === "rejected" && hasReason(before.reason, "UNAVAILABLE")) throw before.reason;
      return this.#submit(spec, principal, sequel, before !== undefined);
    });
  }

  checkBatchSize(count: number): void {
    const { maxRpcTasks } = this.#scope.limits;
    if (count > maxRpcTasks) {
      throw new ReachError("TOO_LARGE", `the batch has ${count} tasks, and the limit is ${maxRpcTasks}; split it`);
    }
  }

  async #submit(
    spec: TaskSpec,
    principal: Principal,
    sequel: Sequel | undefined,
    behindAnother: boolean,
  ): Promise<Stored> {
    const { limits } = this.#scope;
    const { roster, ledger, reader, lookup } = this.#parts;
    if (!roster.loaded) await roster.refresh();
    const unopened = namesBlobs(spec.input) ? spec.input : undefined;
    // A sequel's input is the mesh's own, and may wrap an output of the greatest size.
    if (unopened && !sequel) checkReference("the input", unopened, limits, "INVALID_INPUT");
    const input = packPayload(spec.input);
    const draft = this.#draft(spec, input.length, principal, sequel);
    if (spec.idempotencyKey) checkName("the idempotency key", spec.idempotencyKey);
    if (spec.parent) checkId("the parent's id", spec.parent.taskId);
    let submission = this.#submission(spec, input, principal, sequel, behindAnother);
    const reread = (stale: Submission): Promise<Submission> => this.#readRelated(draft, stale);
    if (spec.parent || draft.dependsOn) submission = await reread(submission);
    const inquirer = { scope: this.#scope, ledger, reader, lookup, roster: roster.current };
    // An iterator would be garbage at each step, as it must outlast an await.
    for (let at = 0; at < inquiries.length; at++) {
      const reading = inquiries[at]?.(submission, draft, spec, inquirer);
      if (reading) await reading;
    }
    // Any other sequel has what an earlier task of its caller's was given.
    const handsOver = !sequel || sequel.triggered;
    if (handsOver && (draft.contextId || draft.project) && isConfined(submission.authority)) {
      await handOver(this.#scope, submission.authority, spec, draft, submission.parent?.task?.record);
    } else if (draft.contextId && draft.contextId !== submission.parent?.task?.record.contextId) {
      const { refusal, project } = await this.#entries.read(draft.contextId);
      if (refusal) throw refusal;
      draft.project ??= submission.parent?.task?.record.project ?? project;
    }
    if (unopened) {
      draft.blobIds = blobIdsIn(input);
      if (!sequel?.failure) await renewBlobs(this.#scope, unopened);
    }
    const judged = roster.current;
    try {
      const task = await ledger.create(draft, submission, reread).catch(async (refusal) => {
        if (!hasReason(refusal, "UNKNOWN_CAPABILITY") && !hasReason(refusal, "INVALID_INPUT")) throw refusal;
        // An agent that attached elsewhere a moment ago may not be in this replica's view yet.
        const answered = await roster.tryRefresh();
        if (roster.current === judged) throw answered ? refusal : unconfirmed(refusal);
        return ledger.create(draft, submission, reread);
      });
      const found = task?.record ?? (await this.#checkRepeat(spec, submission));
      return { id: spec.id, duplicate: false, record: task?.record, ended: !found || isFinal(found.state) };
    } catch (refusal) {
      if (!(refusal instanceof Duplicate)) throw refusal;
      const duplicate = refusal.taskId !== spec.id;
      if (duplicate && spec.idempotencyKey && !spec.batch) {
        const { task } = await ledger.applyInTurn(refusal.taskId, rejoin);
        // It gave up just now, and so the key is free again.
        if (task && gaveUpUnrun(task.record)) return this.#submit(spec, principal, sequel, behindAnother);
        const above = submission.parent?.task?.record;
        const call = above && callOf(draft, spec.idempotencyKey, input);
        if (call && hasRoomFor(above, call)) await ledger.applyInTurn(above.id, noteMatch(call, refusal.taskId));
      }
      return { id: refusal.taskId, duplicate, record: undefined };
    }
  }

  #draft(spec: TaskSpec, inputLength: number, principal: Principal, sequel: Sequel | undefined): TaskRecord {
    const { limits, replica, store } = this.#scope;
    const now = store.now();
    // In microseconds, so that tasks of one millisecond keep their order. Returns to the queue add to it.
    this.#lastPlace = Math.max(this.#lastPlace + 1, now * 1000);
    const policy = this.#parts.roster.current.policies.of(spec.capability);
    const draft = draftOf(spec, inputLength, {
      caller: principal.identity,
      replica,
      now,
      place: this.#lastPlace,
      limits,
      policy,
    });
    if (sequel?.heritage) inherit(draft, sequel.heritage);
    return draft;
  }

  /** What the rules judge beside the draft. The tasks that it names are yet to be read. */
  #submission(
    spec: TaskSpec,
    input: string,
    principal: Principal,
    sequel: Sequel | undefined,
    behindAnother: boolean,
  ): Submission {
    const { limits, namespace } = this.#scope;
    return {
      namespace,
      principal,
      authority: principal,
      input,
      value: namesBlobs(spec.input)
        ? undefined
        : sequel
          ? JSON.parse(input)
          : parsePayload("the input", input, limits.maxInlinePayloadBytes, "INVALID_INPUT"),
      idempotencyKey: spec.idempotencyKey || undefined,
      batch: spec.batch,
      budget: checkedBudget("the budget", spec.budget),
      parent: spec.parent && { taskId: spec.parent.taskId, fence: spec.parent.fence, task: undefined },
      dependencies: undefined,
      behindAnother,
      unarchived: this.#parts.archiver.backlog,
      ticket: sequel?.ticket,
      mandate: sequel?.mandate,
      arbitrates: sequel?.arbitrates,
      reports: sequel?.reports,
      probe: sequel?.probe,
      retryOf: sequel?.retryOf,
      fromStart: sequel?.fromStart,
      reused: sequel?.reused,
      failure: sequel?.failure,
    };
  }

  async #readRelated({ id: own, dependsOn }: TaskRecord, submission: Submission): Promise<Submission> {
    const { reader, lookup } = this.#parts;
    const { parent } = submission;
    if (dependsOn?.includes(own)) throw new ReachError("DEADLOCK", `task ${own} depends on itself; remove that`);
    const [task, found] = await Promise.all([
      parent && reader.task(parent.taskId),
      dependsOn && Promise.all(dependsOn.map((id) => lookup.find(id).then(({ task }) => task.record, asDependency))),
    ]);
    return {
      ...submission,
      parent: parent && { ...parent, task },
      dependencies: found,
    };
  }

  /** An id that is taken must be this same task's. Once that is in history, it is taken to be. */
  async #checkRepeat(
    { id, capability, parent }: TaskSpec,
    { input, principal }: Submission,
  ): Promise<TaskRecord | undefined> {
    const { reader } = this.#parts;
    const record = (await reader.task(id))?.record;
    if (!record) return undefined;
    const stranger = parent ? record.parentId !== parent.taskId : record.caller !== principal.identity;
    if (principal.grant && stranger) {
      throw new ReachError("IDEMPOTENCY_CONFLICT", `the id ${id} is another caller's task; make each id at random`);
    }
    const same = askedFor(record) === capability && record.parentId === parent?.taskId;
    if (same && ((await reader.input(record)) ?? input) === input) return record;
    throw new ReachError(
      "IDEMPOTENCY_CONFLICT",
      `task ${id} exists, for ${quote(askedFor(record))}${same ? " with other input" : ""}; ` +
        `give each different call its own ${parent ? "key" : "id"}`,
      { taskId: id },
    );
  }
}

/** Only the registry can say that nobody offers a capability. A schema that this replica has read stands without it. */
function unconfirmed(refusal: ReachError): ReachError {
  if (refusal.reason !== "UNKNOWN_CAPABILITY") return refusal;
  const message = `the registry does not answer, and by this router's last view of it, ${refusal.message}`;
  return new ReachError("UNAVAILABLE", message);
}

function asDependency(error: unknown): never {
  throw hasReason(error, "NOT_FOUND") ? new ReachError("NOT_FOUND", `dependsOn: ${error.message}`) : error;
}

import { EventEmitter } from "node:events";
import { AgentService, type Result } from "@agent-reach/protocol/agent";
import { RouterService } from "@agent-reach/protocol/router";
import type { TaskSpec } from "@agent-reach/protocol/task";
import type { CommitResult, Transaction } from "@agent-reach/store";
import type { Task } from "agent-reach";
import { attemptsEnded, numbered } from "../../../services/router/src/rules/parking/folding.ts";
import type { TaskRecord } from "../../../services/router/src/task/record.ts";
import { parseRecord, stub } from "../../../services/router/src/task/record-text.ts";
import type { Card } from "../load/fleet.ts";
import type { StoreServer } from "../mesh/store-server.ts";
import type { Call } from "../world/call.ts";
import type { Network } from "../world/network.ts";
import type { Process } from "../world/process.ts";
import { epochMs, type World } from "../world/world.ts";

export interface SeenTask {
  id: string;
  /** The latest that the store held, also after it has moved to history. */
  record: TaskRecord;
  claim?: SeenClaim | undefined;
  claims: SeenClaim[];
  /** Undefined if the router made the task. */
  request?: SeenRequest | undefined;
  input: string;
  output?: string;
  storedAt: number;
  endedAt?: number;
  archived?: boolean;
}

export interface SeenRequest {
  spec: TaskSpec;
  firstSentAt: number;
  parentFences: Set<string>;
}

/** A claim, and what became of it on the wire and in its instance. */
export interface SeenClaim {
  fence: string;
  task: SeenTask;
  instance: string;
  agent: string;
  capability: string;
  takenAt: number;
  endedAt?: number;
  /** The attempt that it ended as, if any. */
  outcome?: string;
  assigned?: boolean;
  accepted?: boolean;
  /** The store has said that it runs. */
  confirmed?: boolean;
  hasSuspended?: boolean;
  startedAt?: number;
  signal?: AbortSignal;
  /** What its instance reported, and when it first did. */
  result?: Result["result"];
  resultAt?: number;
  tokens?: number;
}

export const isFinal = ({ state }: { state: string }): boolean =>
  ["succeeded", "failed", "timed_out", "canceled"].includes(state);

/** The attempts that a commit has added to a record. It may also have folded earlier ones into one entry. */
export const attemptsAdded = (record: TaskRecord, earlier?: TaskRecord): TaskRecord["attempts"] =>
  numbered(record).flatMap(([number, attempt]) => (number > (earlier ? attemptsEnded(earlier) : 0) ? attempt : []));

/** What a task's record says that all its attempts have used. */
export const tokensOf = ({ usage, attempts = [] }: Partial<TaskRecord> = {}): number =>
  [usage, ...attempts.map((attempt) => attempt.usage)].reduce((sum, one) => sum + (one?.inputTokens ?? 0), 0);

/**
 * Keeps the facts, from the store after each transaction, from the wire and from the handlers, and judges nothing.
 * It emits "changed" (task, earlier record, earlier claim), and before that "stored", "claimed", "unclaimed" and
 * "ended" as they apply; "started" and "stopped" for a handler; "works" when a step's function is called, and "gave"
 * for the value of each move; "answered" for an answer's receipt; and "watched" for all that a caller's watch gave.
 */
export class Witness extends EventEmitter {
  /** In the order in which they were stored. */
  readonly tasks = new Map<string, SeenTask>();
  readonly claims = new Map<string, SeenClaim>();
  /** Of every instance that has ever attached, by its id. */
  readonly cards = new Map<string, Card & { offers: string[] }>();
  readonly #requests = new Map<string, SeenRequest>();
  /** As the store has them now. */
  pauses: { kind: string; name: string; at: number }[] = [];
  /** When the latest pause of each agent ended. */
  readonly pausedUntil = new Map<string, number>();
  readonly rollbacks: { capability: string; at: number }[] = [];
  readonly #awaited = new Set<{ what: string; process: Process }>();
  readonly #submitted = new Map<Call, Map<number, TaskSpec>>();
  readonly #world: World;
  readonly #store: StoreServer;
  readonly #namespace: string;

  constructor(network: Network, store: StoreServer, namespace: string) {
    super();
    this.setMaxListeners(0);
    this.#world = network.world;
    this.#store = store;
    this.#namespace = namespace;
    store.listeners.push((transaction, result) => this.#applied(transaction, result));
    const { exchange, submit } = RouterService.method;
    network.tap(exchange, {
      request: ({ submissions }, call) => {
        const specs = this.#submitted.get(call) ?? new Map();
        for (const { ref, task } of submissions) this.#submitted.set(call, specs.set(ref, task));
        this.#requested(submissions.map(({ task }) => task));
      },
    });
    network.tap(submit, { request: ({ tasks }) => this.#requested(tasks) });
    network.tap(AgentService.method.attach, {
      request: ({ instance, accepts, suspensions, usages, results }) => {
        if (instance) {
          const { name, version, tags, metadataJson, capabilities } = instance.card;
          const offers = capabilities.map(({ name }) => name);
          this.cards.set(instance.id, { name, version, tags, metadata: JSON.parse(metadataJson || "{}"), offers });
        }
        for (const fence of accepts) this.#update(fence, { accepted: true });
        for (const { fence, suspended } of [...suspensions, ...(instance?.attempts ?? [])]) {
          if (suspended) this.#update(fence, { hasSuspended: true });
        }
        for (const { fence, total } of usages) this.#update(fence, { tokens: Number(total.inputTokens) });
        for (const { fence, result } of results) {
          this.#update(fence, { result, resultAt: this.claims.get(fence)?.resultAt ?? this.#world.now });
        }
      },
      response: ({ assignments }) => {
        for (const { fence } of assignments) this.#update(fence, { assigned: true });
      },
    });
  }

  submitted(exchange: Call, ref: number): TaskSpec {
    return this.#submitted.get(exchange).get(ref);
  }

  /** What living processes still wait for. */
  get awaited(): string[] {
    return [...this.#awaited].filter(({ process }) => process.alive).map(({ what }) => what);
  }

  /** The current process waits for something that must end. Gives the function to call when it has. */
  awaits(what: string): () => void {
    const wait = { what, process: this.#world.current };
    this.#awaited.add(wait);
    return () => this.#awaited.delete(wait);
  }

  handlerStarted(fence: string, task: Task): () => void {
    this.#world.note(`runs ${task.id} under ${fence}`);
    this.#update(fence, { startedAt: this.#world.now, signal: task.signal });
    this.emit("started", this.claims.get(fence), task);
    const [process, done] = [this.#world.current, this.awaits(`the handler of ${task.id} under ${fence}`)];
    const stopped = () => this.emit("stopped", this.claims.get(fence));
    process.onCrash(stopped);
    return () => {
      done();
      stopped();
    };
  }

  #paused(pauses: Witness["pauses"]): void {
    for (const { kind, name } of this.pauses) if (kind === "agent") this.pausedUntil.set(name, this.#world.now);
    for (const { kind, name } of pauses) if (kind === "agent") this.pausedUntil.set(name, Infinity);
    this.pauses = pauses;
  }

  #update(fence: string, facts: Partial<SeenClaim>): void {
    Object.assign(this.claims.get(fence) ?? {}, facts);
  }

  #requested(specs: TaskSpec[]): void {
    for (const spec of specs) {
      const request = this.#requests.get(spec.id) ?? { spec, firstSentAt: this.#world.now, parentFences: new Set() };
      this.#requests.set(spec.id, request);
      if (spec.parent) request.parentFences.add(spec.parent.fence);
    }
  }

  /** A task that runs another again is held to what was asked of that one. */
  #requestOf({ id, retryOf, dependsOn = [], createdAt }: TaskRecord): SeenRequest | undefined {
    const asked = this.tasks.get(retryOf)?.request?.spec;
    if (!asked) return this.#requests.get(id);
    const spec = {
      ...asked,
      id,
      dependsOn,
      requestId: asked.requestId || retryOf,
      parent: undefined,
      delayMs: undefined,
    };
    return { spec, firstSentAt: createdAt - epochMs, parentFences: new Set() };
  }

  async #applied({ writes }: Transaction, result: CommitResult): Promise<void> {
    const ids = new Set(result.applied ? result.take?.taken.map(({ id }) => id) : []);
    for (const write of writes) {
      if (write.op === "unclaim") ids.add(write.id);
      else if (write.op === "put" && write.key === "pauses") this.#paused(JSON.parse(write.value).pauses);
      else if (write.op === "put" && write.key.startsWith("task:")) ids.add(write.key.slice("task:".length));
      else if (write.op === "put" && write.key.startsWith("rollout:")) {
        const { rollback } = JSON.parse(write.value);
        if (rollback) this.rollbacks.push({ capability: rollback.capability, at: this.#world.now });
      }
    }
    for (const id of ids) await this.#look(id);
  }

  async #look(id: string): Promise<void> {
    const query = { records: [`task:${id}`, `input:${id}`, `output:${id}`], claims: [id] };
    const { records, claims } = await this.#store.direct.read(this.#namespace, query);
    const [text, longInput, longOutput] = records.map((stored) => stored?.value);
    const { now } = this.#world;
    const parsed = text && text !== stub ? parseRecord(id, text) : { archived: text === stub };
    const { input = longInput, output = longOutput } = parsed;
    const known = this.tasks.get(id);
    const task = known ?? { id, record: parsed, input, claims: [], request: this.#requestOf(parsed), storedAt: now };
    const [earlier, earlierClaim] = [known?.record, known?.claim];
    this.tasks.set(id, task);
    task.archived = parsed.archived;
    if (!task.archived) Object.assign(task, { record: parsed, output });
    if (!known) this.emit("stored", task);

    const fence = claims[0] && String(claims[0].stamp);
    if (earlierClaim && earlierClaim.fence !== fence) {
      task.claim = undefined;
      Object.assign(earlierClaim, { endedAt: now, outcome: attemptsAdded(task.record, earlier)[0]?.outcome });
      this.emit("unclaimed", earlierClaim);
    }
    if (fence && earlierClaim?.fence !== fence) {
      const { instance, agent } = JSON.parse(claims[0].holder);
      task.claim = { fence, task, instance, agent, capability: task.record.capability, takenAt: now };
      task.claims.push(task.claim);
      this.claims.set(fence, task.claim);
      this.emit("claimed", task.claim);
    }
    if (task.claim && ["running", "suspended"].includes(task.record.state)) task.claim.confirmed = true;
    if (task.endedAt === undefined && isFinal(task.record)) {
      task.endedAt = now;
      this.emit("ended", task);
    }
    this.emit("changed", task, earlier, earlierClaim);
  }
}

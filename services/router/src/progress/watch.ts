import { frameBytes, type Principal } from "@agent-reach/protocol";
import type { WatchTaskRequest } from "@agent-reach/protocol/router";
import type { TaskEvent } from "@agent-reach/protocol/task";
import { demandRead, maySteer } from "../access/task-rights.ts";
import type { Waiter, Waiters } from "../callers/waiters.ts";
import type { Found, Lookup } from "../history/lookup.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Post } from "../mail/post.ts";
import { isDormant } from "../rules/parking/dormancy.ts";
import { attemptsEnded } from "../rules/parking/folding.ts";
import type { Scope } from "../scope.ts";
import { bytesOfOutcome, outcomeMessage, outcomeOf, stateCodes } from "../task/message.ts";
import { holderOf, isFinal } from "../task/record.ts";
import { decodeEvents, lastEventIn, logOf, type RelayedEvent } from "./log.ts";
import { Timeline, type TimelineEvent } from "./timeline.ts";

export interface WatchParts {
  lookup: Lookup;
  ledger: Ledger;
  waiters: Waiters;
  post: Post;
}

/** With no events, it is a heartbeat. */
interface Response {
  events: TaskEvent[];
  bytes: number;
}

/** Takes an event that simply follows on, which then costs no turn of the generator. */
export interface Shortcut {
  isOpen(): boolean;
  send(response: Response): void;
}

/** Live events that a slow watcher may be behind by. Past that it reads them from the log, at its own pace. */
const maxLiveBytes = 1024 * 1024;
const logPage = 256;
const eventOverheadBytes = 64;

/** One client's watch of one task: live events while they follow on, and the record and the log whenever in doubt. */
export class Watch {
  readonly #scope: Scope;
  readonly #parts: WatchParts;
  readonly #id: string;
  readonly #timeline: Timeline;
  readonly #principal: Principal;
  readonly #needsAgent: boolean;
  #live: string[] = [];
  #liveBytes = 0;
  /** Events that came ahead of the log, and wait for any that it has before them. */
  #early: RelayedEvent[] = [];
  #earlyBytes = 0;
  #behind = true;
  #logPosition = 0;
  #found: Found | undefined;
  #resting = false;
  #wake: () => void = () => {};

  constructor(
    scope: Scope,
    parts: WatchParts,
    { id, afterSeq, needsAgent }: Omit<WatchTaskRequest, "$typeName">,
    principal: Principal,
  ) {
    this.#scope = scope;
    this.#parts = parts;
    this.#id = id;
    this.#timeline = new Timeline(Number(afterSeq));
    this.#principal = principal;
    this.#needsAgent = needsAgent;
  }

  async *responses(signal: AbortSignal, shortcut?: Shortcut): AsyncGenerator<Response> {
    const { bus, namespace, limits } = this.#scope;
    const { waiters } = this.#parts;
    const principal = this.#principal;
    const { task } = await this.#parts.lookup.find(this.#id);
    demandRead(principal, task);
    const { record } = task;
    const fallBehind = (): void => {
      this.#behind = true;
      this.#wake();
    };
    const needsAgent = this.#needsAgent && maySteer(principal, task);
    const heard = (relayed: RelayedEvent): void => {
      if (relayed.createdAt !== record.createdAt || this.#earlyBytes > maxLiveBytes) return;
      if (this.#isLevel && shortcut?.isOpen() && this.#timeline.addLive(relayed.attempt, relayed.event)) {
        spoke = true;
        for (const response of this.#flush(false)) shortcut.send(response);
        return;
      }
      this.#early.push(relayed);
      this.#earlyBytes += eventOverheadBytes + relayed.event.json.length;
      this.#wake();
    };
    let spoke = true;
    const waiter: Waiter = { principal, needsAgent, congested: false, ended: fallBehind, changed: fallBehind, heard };
    const unfollow = isFinal(record.state)
      ? undefined
      : await bus.follow(logOf(namespace, record), (body) => this.#hear(body));
    waiters.add(this.#id, waiter, record);
    const heartbeats = setInterval(() => {
      // Whatever was lost on the way shows at the next event; a silent task has none, so it is read again.
      if (!spoke && !(this.#found && isDormant(this.#found.task.record))) this.#behind = true;
      if (!spoke) this.#wake();
      spoke = false;
    }, limits.heartbeatMs / 2);
    signal.addEventListener("abort", () => this.#wake());
    try {
      while (!signal.aborted) {
        if (!this.#behind && this.#live.length === 0 && !this.#addEarly()) {
          this.#resting = true;
          await new Promise<void>((resolve) => (this.#wake = resolve));
          this.#resting = false;
        }
        if (this.#addLive()) spoke = true;
        if (this.#behind) yield* this.#catchUp();
        if (this.#addEarly()) spoke = true;
        for (const response of this.#flush(true)) yield response;
        if (this.#found && isFinal(this.#found.task.record.state)) return;
      }
    } finally {
      clearInterval(heartbeats);
      unfollow?.();
      waiters.remove(this.#id, waiter);
    }
  }

  /** Whether its consumer has taken all that is known. */
  get #isLevel(): boolean {
    return this.#resting && !this.#behind && this.#live.length + this.#early.length === 0;
  }

  #hear(body: string): void {
    // Most appends only repeat events that came ahead of the log.
    const last = lastEventIn(body);
    if (last && this.#timeline.isPast(last.attempt, last.number)) return;
    if (this.#liveBytes > maxLiveBytes) this.#behind = true;
    else {
      this.#live.push(body);
      this.#liveBytes += body.length;
    }
    this.#wake();
  }

  /** Gives whether there was anything. */
  #addLive(): boolean {
    const bodies = this.#live;
    if (bodies.length === 0) return false;
    this.#live = [];
    this.#liveBytes = 0;
    for (const { attempt, events } of bodies.map(decodeEvents)) {
      if (!events.every((event) => this.#timeline.addLive(attempt, event))) this.#behind = true;
    }
    return true;
  }

  /** Gives whether any followed on. */
  #addEarly(): boolean {
    let count = 0;
    for (const { attempt, event } of this.#early) {
      if (!this.#timeline.addLive(attempt, event)) break;
      this.#earlyBytes -= eventOverheadBytes + event.json.length;
      count++;
    }
    if (count > 0) this.#early = this.#early.slice(count);
    return count > 0;
  }

  async *#catchUp(): AsyncGenerator<Response> {
    const { bus, namespace } = this.#scope;
    this.#behind = false;
    let { task } = await this.#load();
    for (let more = this.#timeline.mayLack(task); more; ) {
      const entries = await bus.readLog(logOf(namespace, task.record), this.#logPosition, logPage);
      for (const { position, body } of entries) {
        const { attempt, events } = decodeEvents(body);
        if (attempt > attemptsEnded(task.record) + 1) ({ task } = await this.#load());
        for (const event of events) this.#timeline.addLogged(task.record, attempt, event);
        this.#logPosition = position;
      }
      yield* this.#flush(false);
      more = entries.length > 0;
    }
    this.#timeline.addRecord(task.record);
  }

  /** Reads the task, and makes sure that this replica is told of its next change, and of its attempt's events. */
  async #load(): Promise<Found> {
    const { lookup, ledger, post } = this.#parts;
    const { replica } = this.#scope;
    this.#found = await lookup.find(this.#id, { output: true });
    const { task } = this.#found;
    demandRead(this.#principal, task);
    const watched = await ledger.apply(this.#id, { type: "watched", replica, follow: true }, task);
    const { claim } = task;
    if (claim) post.tellAll({ type: "follow", instance: holderOf(claim).instance, stamp: claim.stamp, replica });
    const changedMeanwhile = watched.task?.version !== task.version + (watched.result === "changed" ? 1 : 0);
    if (changedMeanwhile) this.#behind = true;
    return this.#found;
  }

  #flush(orHeartbeat: boolean): Response[] {
    const responses: Response[] = [];
    let last: Response | undefined;
    for (const event of this.#timeline.drain()) {
      const bytes = this.#bytesOf(event);
      if (!last || last.bytes + bytes > frameBytes / 2) {
        last = { events: [], bytes: 0 };
        responses.push(last);
      }
      last.events.push(this.#messageOf(event));
      last.bytes += bytes;
    }
    return !last && orHeartbeat ? [{ events: [], bytes: 0 }] : responses;
  }

  #bytesOf(event: TimelineEvent): number {
    if ("json" in event) return eventOverheadBytes + event.json.length;
    const found = event.type === "state" && isFinal(event.state) ? this.#found : undefined;
    return found ? bytesOfOutcome(outcomeOf(found.task.record, found.output)) : eventOverheadBytes;
  }

  #messageOf(event: TimelineEvent): TaskEvent {
    const found = event.type === "state" && isFinal(event.state) ? this.#found : undefined;
    return {
      $typeName: "agentreach.task.v1.TaskEvent",
      seq: BigInt(event.seq),
      attempt: event.attempt,
      data: dataOf(event),
      outcome: found && outcomeMessage(outcomeOf(found.task.record, found.output)),
    };
  }
}

function dataOf(event: TimelineEvent): TaskEvent["data"] {
  if (event.type === "gap") return { case: "gap", value: event.missed };
  if (event.type === "state") return { case: "state", value: stateCodes[event.state] };
  return { case: event.type === "delta" ? "deltaJson" : "progressJson", value: event.json };
}

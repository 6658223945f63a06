import { messageOf, oncePerTurn } from "@agent-reach/protocol";
import { encodeEvents, type LoggedEvent, logOf } from "../progress/log.ts";
import type { Scope } from "../scope.ts";
import type { HeldAttempt } from "./held-attempt.ts";
import type { AgentLink, Outbox } from "./outbox.ts";

const maxUnpublishedBytes = 16 * 1024 * 1024;

/** Appends one instance's progress and deltas to their tasks' logs. What the bus does not take shows as a gap. */
export class EventPublisher {
  readonly #scope: Scope;
  readonly #stream: { link: AgentLink; outbox: Outbox };
  readonly #gathered = new Map<HeldAttempt, LoggedEvent[]>();
  #unpublishedBytes = 0;
  #flushed: Promise<unknown> | undefined;
  #resolveFlushed: (appends: Promise<unknown>) => void = () => {};
  readonly #schedule = oncePerTurn(() => this.#flush());

  constructor(scope: Scope, stream: { link: AgentLink; outbox: Outbox }) {
    this.#scope = scope;
    this.#stream = stream;
  }

  add(attempt: HeldAttempt, event: LoggedEvent): void {
    if (this.#unpublishedBytes > maxUnpublishedBytes && !this.#scope.bus.ready()) return;
    this.#flushed ??= new Promise((resolve) => {
      this.#resolveFlushed = resolve;
    });
    const events = this.#gathered.get(attempt);
    if (events) events.push(event);
    else {
      this.#gathered.set(attempt, [event]);
      // Appends keep their order, so the latest turn's settles last.
      attempt.published = this.#flushed;
    }
    this.#schedule();
  }

  #flush(): void {
    const appends = Promise.all([...this.#gathered].map(([attempt, events]) => this.#append(attempt, events)));
    this.#gathered.clear();
    this.#resolveFlushed(appends);
    this.#flushed = undefined;
    if (this.#unpublishedBytes > maxUnpublishedBytes && this.#scope.bus.ready())
      void this.#stream.link.holdFor(appends);
  }

  async #append(attempt: HeldAttempt, events: LoggedEvent[]): Promise<void> {
    const { bus, namespace, log } = this.#scope;
    const { id, traceId } = attempt.task.record;
    const bodies = encodeEvents(attempt.number, events, this.#scope.store.now());
    const bytes = bodies.reduce((sum, body) => sum + body.length, 0);
    this.#unpublishedBytes += bytes;
    try {
      await Promise.all(bodies.map((body) => bus.append(logOf(namespace, attempt.task.record), body)));
      this.#stream.outbox.keepEvents(attempt.fence, (events.at(-1) as LoggedEvent).number);
    } catch (error) {
      log.debug({ taskId: id, traceId }, `${events.length} event(s) were lost: ${messageOf(error)}`);
    } finally {
      this.#unpublishedBytes -= bytes;
    }
  }
}

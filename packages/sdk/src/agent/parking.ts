import { maxAwaitedTasks, maxTimerMs } from "@agent-reach/protocol";
import type { Connection } from "../connection/connection.ts";
import type { Attempt } from "./attempt.ts";

/** What a handler waits for is told only once it has stayed the same for this long, so brief waits cost nothing. */
const tellAfterMs = 200;
/** A handler that runs again repeats its calls. Up to this many are thought cheap. */
const cheapCalls = 100;

/** Decides when an instance's suspended handlers are parked. Call it in no handler's async context. */
export class Parking {
  readonly #connection: Pick<Connection, "limits">;
  /** Every suspended handler. */
  readonly #timers = new Map<Attempt, NodeJS.Timeout | undefined>();
  /** Those that may be parked to make room, the longest quiet first. */
  readonly #expendable = new Set<Attempt>();
  #draining = false;

  constructor(connection: Pick<Connection, "limits">) {
    this.#connection = connection;
  }

  /** From now on, a handler is parked as soon as it can be. */
  drain(): void {
    this.#draining = true;
    for (const attempt of [...this.#timers.keys()]) this.review(attempt);
  }

  /** Its waits have changed, so its time starts again: one that is getting results is not parked. */
  review(attempt: Attempt): void {
    this.forget(attempt);
    if (!attempt.suspended) return;
    if (this.#draining && attempt.parkable) {
      attempt.park("the agent is closing");
      return;
    }
    const firstMs = Math.min(tellAfterMs, this.#connection.limits.parkAfterMs);
    this.#timers.set(
      attempt,
      setTimeout(() => this.#fellQuiet(attempt, firstMs), firstMs),
    );
    if (attempt.parkable && attempt.calls <= cheapCalls) this.#expendable.add(attempt);
  }

  forget(attempt: Attempt): void {
    clearTimeout(this.#timers.get(attempt));
    if (this.#timers.delete(attempt)) this.#expendable.delete(attempt);
  }

  /** Where none can be parked, the router has the excess keep their slots. */
  makeRoom(): void {
    const { maxSuspended } = this.#connection.limits;
    if (this.#timers.size <= maxSuspended) return;
    for (const attempt of this.#expendable) {
      this.#park(attempt, `its instance has over ${maxSuspended} suspended handlers`);
      if (this.#timers.size <= maxSuspended) return;
    }
  }

  #fellQuiet(attempt: Attempt, quietMs: number): void {
    // A review is on its way.
    if (attempt.stirred) return;
    attempt.fellQuiet();
    if (!attempt.parkable || attempt.awaitedIds().length > maxAwaitedTasks) return;
    // In proportion to the cost of running it again, so that slow results do not make the replays quadratic.
    const patienceMs = Math.round(this.#connection.limits.parkAfterMs * Math.max(1, attempt.calls / cheapCalls));
    const park = (): void => {
      if (!attempt.stirred) this.#park(attempt, `its handler has waited for ${patienceMs} ms`);
    };
    this.#timers.set(attempt, setTimeout(park, Math.min(patienceMs - quietMs, maxTimerMs)));
  }

  #park(attempt: Attempt, why: string): void {
    this.forget(attempt);
    attempt.park(why);
  }
}

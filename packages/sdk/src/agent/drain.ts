import { ReachError } from "@agent-reach/protocol";
import { outsideTask } from "../connection/current-task.ts";
import type { Attempts } from "./attempts.ts";

interface Leaving {
  readonly live: boolean;
  end(timeoutMs: number): Promise<void>;
  close(): void;
}

/** How long a router gets to read the last frames. */
const farewellMs = 2_000;

export function agentClosedError(): ReachError {
  return new ReachError("CANCELED", "the agent was closed; call serve() for a new one");
}

/** An instance's leaving, from when it asks for no more work until its stream has ended. */
export class Drain {
  /** Whether the router on the current stream has said that no assignment follows. */
  confirmed = false;
  overdue = false;
  readonly #attempts: Attempts;
  readonly #link: () => Leaving;
  readonly #done: Promise<void>;
  /** Ends the wait for handlers. */
  #finish = (): void => {};

  constructor(attempts: Attempts, link: () => Leaving) {
    this.#attempts = attempts;
    this.#link = link;
    this.#done = new Promise<void>((resolve) => (this.#finish = resolve)).then(async () => {
      await link().end(farewellMs);
      attempts.removeAll(agentClosedError());
    });
    attempts.beginParking();
  }

  /** Resolves when it is over. Of several deadlines, the nearest holds. */
  async within(timeoutMs: number): Promise<void> {
    const deadline = outsideTask(() => setTimeout(() => this.#cutShort(), timeoutMs));
    this.check();
    await this.#done;
    clearTimeout(deadline);
  }

  /** For whenever an attempt may have settled, or the stream broken. */
  check(): void {
    const { live } = this.#link();
    const noMoreWork = this.confirmed || !live;
    if ((noMoreWork && this.#attempts.size === 0) || (this.overdue && !live)) this.#finish();
  }

  #cutShort(): void {
    if (this.overdue) return;
    this.overdue = true;
    this.#attempts.releaseAll(new ReachError("CANCELED", "the agent is closing, and its time to finish is up"));
    setTimeout(() => {
      this.#link().close();
      this.#finish();
    }, farewellMs).unref();
    this.check();
  }
}

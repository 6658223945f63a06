import { hasReason, messageOf } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import type { Connection } from "../connection/connection.ts";
import { outsideTask } from "../connection/current-task.ts";
import { resendMs } from "./submissions.ts";

/** Cancels the tasks whose callers gave up. Nobody awaits these, so they are kept for `close` to finish. */
export class Cancellations {
  readonly #connection: Connection;
  readonly #running = new Set<Promise<void>>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** For a task that is still on its way, `stored` tells whether it arrived. */
  start(id: string, stored?: Promise<boolean>): void {
    const running = outsideTask(() => this.#cancel(id, stored)).finally(() => this.#running.delete(running));
    this.#running.add(running);
  }

  async finished(): Promise<void> {
    await Promise.all(this.#running);
  }

  async #cancel(id: string, stored?: Promise<boolean>): Promise<void> {
    const request = { id, reason: "its caller gave up" };
    try {
      await this.#connection.unary(RouterService.method.cancelTask, request, { patienceMs: resendMs });
    } catch (error) {
      if (hasReason(error, "NOT_FOUND")) {
        if (await stored) await this.#cancel(id);
      } else {
        process.emitWarning(`task ${id} may still run (${messageOf(error)}); use "reach cancel ${id}"`, "ReachWarning");
      }
    }
  }
}

import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { PgliteSocket } from "./pglite-socket.ts";

/** One run of PGlite, on a locked folder or with none in memory. */
export class PgliteThread {
  /** Rejects, once the thread is gone, if the database did not open. */
  readonly opened: Promise<unknown>;
  /** Resolves with the cause. */
  readonly ended: Promise<Error>;
  readonly #worker: Worker;
  #cause: Error | undefined;

  constructor(dir: string | undefined) {
    // The process's own flags, such as --input-type, can stop a worker from starting.
    const worker = new Worker(createRequire(import.meta.url).resolve("#pglite-worker"), {
      workerData: dir,
      execArgv: [],
    });
    this.#worker = worker;
    worker.on("error", (error: Error) => {
      this.#cause = error;
    });
    this.ended = new Promise((done) => worker.once("exit", done)).then(() => {
      this.#cause ??= new Error("its thread ended");
      return this.#cause;
    });
    this.opened = new Promise((resolve, reject) => {
      worker.once("message", resolve);
      void this.ended.then(reject);
    });
  }

  get running(): boolean {
    return this.#cause === undefined;
  }

  dial(): PgliteSocket {
    return new PgliteSocket(this.#worker, this.#cause);
  }

  /** A query that goes on for `patienceMs` is cut off, which the database survives as it does a kill. */
  async close(patienceMs: number): Promise<void> {
    const overdue = setTimeout(() => void this.#worker.terminate(), patienceMs);
    this.#worker.postMessage("close");
    await this.ended;
    clearTimeout(overdue);
  }
}

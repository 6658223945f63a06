import { Duplex } from "node:stream";
import { MessageChannel, type Worker } from "node:worker_threads";

/** What pg needs of a socket, leading to PGlite's thread. */
export class PgliteSocket extends Duplex {
  readonly #channel = new MessageChannel();
  readonly #worker: Worker;
  readonly #refusal: Error | undefined;

  /** With a `refusal`, connecting fails with it. */
  constructor(worker: Worker, refusal: Error | undefined) {
    super();
    this.#worker = worker;
    this.#refusal = refusal;
  }

  setNoDelay(): void {}

  ref(): void {}

  connect(): void {
    if (this.#refusal) return void this.destroy(this.#refusal);
    const { port1, port2 } = this.#channel;
    port1.on("message", (reply: Uint8Array[]) => this.push(Buffer.concat(reply)));
    port1.once("close", () => this.destroy());
    this.#worker.postMessage(port2, [port2]);
    process.nextTick(() => this.emit("connect"));
  }

  override _read(): void {}

  /** PGlite cannot wait for the rest of a query. pg corks the messages of one, so they come here together. */
  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    const bytes = new Uint8Array(chunks.reduce((sum, { chunk }) => sum + chunk.length, 0));
    let at = 0;
    for (const { chunk } of chunks) {
      bytes.set(chunk, at);
      at += chunk.length;
    }
    if (at > 0) this.#channel.port1.postMessage(bytes, [bytes.buffer]);
    done();
  }

  override _final(done: () => void): void {
    this.#channel.port1.close();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#channel.port1.close();
    done(error);
  }
}

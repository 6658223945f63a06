// Stands in for the protocol package's `Channel`, so it must import nothing of that package.
import { EventEmitter, on } from "node:events";
import type { Network } from "./network.ts";

export class Channel {
  /** That of the world that is running. */
  static network: Network;
  readonly #address: string;

  constructor(_role: string, address: string) {
    this.#address = address;
  }

  async unary(method, request, options) {
    for await (const response of this.stream(method, request, options)) return response;
  }

  async *stream(method, request, { principal, signal, timeoutMs }) {
    const events = new EventEmitter();
    const responses = on(events, "data", { close: ["end"] });
    const call = Channel.network.open(this.#address, method, principal, events);
    const abort = () => call.giveUp("CANCELED", "the call was aborted");
    const deadline = timeoutMs && setTimeout(() => call.giveUp("UNAVAILABLE", "its deadline passed"), timeoutMs);
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    call.write(request);
    try {
      for await (const [response] of responses) yield response;
    } finally {
      if (deadline) clearTimeout(deadline);
      signal?.removeEventListener("abort", abort);
      call.cancel();
    }
  }

  duplex(method, principal) {
    const events = new EventEmitter();
    const call = Channel.network.open(this.#address, method, principal, events);
    return Object.assign(events, {
      writableNeedDrain: false,
      write: (frame) => call.write(frame),
      end: () => call.finish(),
      cancel: () => call.cancel(),
    });
  }

  errorOf(error: Error): Error {
    return error;
  }

  close(): void {}
}

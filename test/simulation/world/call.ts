import type { EventEmitter } from "node:events";
import { NoAnswer, type Principal, ReachError, type Reason } from "@agent-reach/protocol";
import { create, type DescMessage, type DescMethod, fromBinary, toBinary, toJsonString } from "@bufbuild/protobuf";
import type { Network, Server } from "./network.ts";
import { Pipe, type Process } from "./process.ts";

/** Stands for the end of the client's side among the frames that a paused server has yet to read. */
const finished = Symbol();

/** One RPC of any kind, with both its ends. Every message is encoded and decoded, as on a socket. */
export class Call {
  readonly method: DescMethod;
  readonly client: Process;
  /** Undefined if nothing listens at the address. */
  readonly server: Process | undefined;
  /** The first that the client sent. */
  request;
  readonly up: Pipe;
  readonly down: Pipe;
  readonly #network: Network;
  readonly #events: EventEmitter;
  readonly #served = new AbortController();
  readonly #unread: unknown[] = [];
  #receive: ((message) => unknown) | undefined;
  #paused = false;
  #clientOpen = true;

  constructor(network: Network, server: Server | undefined, method: DescMethod, principal: Principal, events) {
    this.method = method;
    this.client = network.world.current;
    this.server = server?.process;
    this.up = new Pipe(this.server ?? network.world.director);
    this.down = new Pipe(this.client);
    this.#network = network;
    this.#events = events;
    if (!this.client.alive) this.up.cut();
    const handler = server?.routes.find(({ service }) => service === method.parent)?.handlers[method.localName];
    if (handler) {
      network.calls.add(this);
      this.up.send(() => this.#serve(handler, structuredClone(principal)));
    } else this.down.send(() => this.#tellClient(noAnswer("the connection was refused")));
  }

  write(request): void {
    if (!this.#clientOpen || !this.client.alive) return;
    const message = this.#carry(this.method.input, request, "request");
    this.request ??= message;
    this.up.send(() => this.#arrive(message));
  }

  /** The client has no more to send. */
  finish(): void {
    this.up.send(() => this.#arrive(finished));
  }

  cancel(): void {
    this.#clientOpen = false;
    if (!this.#served.signal.aborted) this.up.send(() => this.#tellServer());
    this.#forgetIfOver();
  }

  giveUp(reason: Reason, message: string): void {
    this.#tellClient(reason === "UNAVAILABLE" ? noAnswer(message) : new ReachError(reason, message));
    this.cancel();
  }

  /** The server ends the call. */
  readonly end = (error?): void => {
    const { world } = this.#network;
    if (this.#served.signal.aborted || !this.server?.alive) return;
    if (error && !(error instanceof ReachError && error.reason !== "INTERNAL")) world.uncaught(error);
    this.down.send(() => this.#tellClient(error && new ReachError(error.reason, error.message, error)));
    this.#tellServer(error);
  };

  /** Closes the connection behind what is on its way. */
  reset(silenceMs: number): void {
    for (const pipe of [this.up, this.down]) pipe.stall(silenceMs);
    this.up.send(() => this.#tellServer());
    this.down.send(() => this.#tellClient(noAnswer("the connection was reset")));
    this.#network.calls.delete(this);
  }

  /** Loses what is on its way. Each end finds out in its own time. */
  cut(clientMs: number, serverMs: number): void {
    for (const pipe of [this.up, this.down]) pipe.cut();
    this.client.after(clientMs, () => this.#tellClient(noAnswer("the connection was cut")));
    this.server?.after(serverMs, () => this.#tellServer());
  }

  #serve(handler, principal: Principal): void {
    const call = { principal, signal: this.#served.signal };
    if (this.method.methodKind === "bidi_streaming") {
      const listen = (receive) => {
        this.#receive = receive;
      };
      this.#guarded(() =>
        handler({ listen, send: this.#send, onDrain() {}, setPaused: this.#pause, end: this.end, endAfter() {} }, call),
      );
      return;
    }
    const answer = async (request) => {
      if (this.method.methodKind === "unary") return this.#send(await handler(request, call));
      for await (const response of handler(request, call)) if (!this.#send(response)) return;
    };
    this.#receive = (request) => answer(request).then(() => this.end(), this.end);
  }

  readonly #send = (response): boolean => {
    if (this.#served.signal.aborted || !this.server?.alive) return false;
    const message = this.#carry(this.method.output, response, "response");
    this.down.send(() => this.#clientOpen && this.#events.emit("data", message));
    return true;
  };

  readonly #pause = (paused: boolean): void => {
    this.#paused = paused;
    if (!paused && this.#unread.length > 0) this.server?.after(0, () => this.#read());
  };

  #arrive(message: unknown): void {
    this.#unread.push(message);
    this.#read();
  }

  #read(): void {
    while (!this.#paused && !this.#served.signal.aborted && this.#unread.length > 0) {
      const message = this.#unread.shift();
      this.#guarded(() => (message === finished ? this.end() : this.#receive?.(message)));
    }
  }

  #guarded(work: () => unknown): void {
    try {
      work();
    } catch (error) {
      this.end(error);
    }
  }

  #carry(schema: DescMessage, init, direction: "request" | "response") {
    const message = fromBinary(schema, toBinary(schema, create(schema, init)));
    const taps = this.#network.tapsOf(this.method);
    if (taps.length > 0) {
      const peer = direction === "request" ? this.server : this.client;
      this.#network.world.note(`${this.method.name} to ${peer?.name} ${toJsonString(schema, message)}`);
    }
    for (const tap of taps) tap[direction]?.(message, this);
    return message;
  }

  #tellClient(error?: ReachError): void {
    if (!this.#clientOpen) return;
    this.#clientOpen = false;
    this.#forgetIfOver();
    if (error) this.#events.emit("error", error);
    else this.#events.emit("end");
  }

  #tellServer(reason: unknown = null): void {
    this.#served.abort(reason);
    this.#forgetIfOver();
  }

  #forgetIfOver(): void {
    if (!this.#clientOpen && this.#served.signal.aborted) this.#network.calls.delete(this);
  }
}

function noAnswer(why: string): ReachError {
  return new NoAnswer("UNAVAILABLE", `the server did not answer (${why})`);
}

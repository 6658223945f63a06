import type { EventEmitter } from "node:events";
import type { Principal } from "@agent-reach/protocol";
import type { Route } from "@agent-reach/service-kit";
import type { DescMethod } from "@bufbuild/protobuf";
import { Call } from "./call.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

export interface Server {
  process: Process;
  routes: Route[];
}

/** Sees each message as it is sent. */
export interface Tap {
  request?(message, call: Call): void;
  response?(message, call: Call): void;
}

/** Carries RPCs between processes, in place of gRPC. */
export class Network {
  readonly world: World;
  readonly servers = new Map<string, Server>();
  /** Those that either end still takes to be open. */
  readonly calls = new Set<Call>();
  /** By the name of the method. */
  readonly #taps = new Map<string, Tap[]>();

  constructor(world: World) {
    this.world = world;
  }

  listen(address: string, server: Server): void {
    this.servers.set(address, server);
    server.process.onCrash(() => this.unlisten(address, server.process));
  }

  unlisten(address: string, process: Process): void {
    if (this.servers.get(address)?.process === process) this.servers.delete(address);
  }

  /** `events` gets "data", and then "error" or "end". */
  open(address: string, method: DescMethod, principal: Principal, events: EventEmitter): Call {
    return new Call(this, this.servers.get(address), method, principal, events);
  }

  tap(method: DescMethod, tap: Tap): void {
    this.#taps.set(method.name, [...this.tapsOf(method), tap]);
  }

  tapsOf(method: DescMethod): Tap[] {
    return this.#taps.get(method.name) ?? [];
  }

  callsOf(process: Process): Call[] {
    return [...this.calls].filter((call) => call.client === process || call.server === process);
  }

  /** Ends a process. What it has sent still arrives, and its peers hear of its end after `silenceMs`. */
  kill(process: Process, silenceMs = 0): void {
    process.crash();
    for (const call of this.callsOf(process)) call.reset(silenceMs);
  }
}

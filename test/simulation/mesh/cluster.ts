import { Channel, pause } from "@agent-reach/protocol";
import { startRegistry } from "@agent-reach/registry";
import { startRouter } from "@agent-reach/router";
import { type Service, serverStopping } from "@agent-reach/service-kit";
import { type Logger, pino } from "pino";
import type { Plan } from "../plan.ts";
import type { Network } from "../world/network.ts";
import type { Process } from "../world/process.ts";
import { Supervised } from "../world/supervised.ts";
import { BusServer } from "./bus-server.ts";
import { Entries } from "./entries.ts";
import { auditRoute, historyRoute, totalsRoute } from "./hub.ts";
import { StoreServer } from "./store-server.ts";
import { Database } from "./tables.ts";

/** Loops log what they catch and go on, so a programming error shows nowhere else. */
const programmingError =
  /"level":[56]0|is not (a function|iterable|defined)|Cannot (read|destructure)|a commit to the store/;
/** A replica that stops during an outage rightly says so as an error. */
const lostAuditLines = /audit line\(s\) could not be stored: the store /;

/** The mesh's own processes. */
export class Cluster {
  readonly store: StoreServer;
  readonly bus: BusServer;
  readonly routers: Supervised[];
  readonly registry: Supervised;
  readonly hub: Supervised;
  readonly database = new Database();
  readonly archive = new Map();
  readonly entries = new Entries();
  readonly log: Logger;
  readonly #network: Network;

  constructor(network: Network, plan: Plan) {
    const { world } = network;
    const { limits } = plan;
    this.#network = network;
    this.store = new StoreServer(network, plan);
    this.bus = new BusServer(world, plan);
    const write = (line: string) => {
      world.note(`logs ${line.trim()}`);
      if (programmingError.test(line) && !lostAuditLines.test(line)) world.uncaught(line);
    };
    const log = pino({ base: null, timestamp: false }, { write });
    this.log = log;
    this.hub = this.#service("hub", async () => ({
      routes: [historyRoute(this.archive), auditRoute, totalsRoute, ...this.entries.routes],
      stop: async () => {},
    }));
    this.registry = this.#service("registry", (process) =>
      startRegistry({ store: this.store.connect(process), sql: this.database, limits, log }),
    );
    this.routers = Array.from({ length: plan.replicas }, (_, index) =>
      this.#service(`router${index}`, (process) =>
        startRouter({
          store: this.store.connect(process),
          bus: this.bus.connect(process),
          registry: new Channel("the registry", "registry:1"),
          hub: new Channel("the context hub", "hub:1"),
          limits,
          log,
        }),
      ),
    );
  }

  /** The routers' addresses, in an order of the client's own. */
  addresses(): string[] {
    const first = this.#network.world.random.integer(0, this.routers.length - 1);
    const addresses = this.routers.map(({ name }) => `${name}:1`);
    return [...addresses.slice(first), ...addresses.slice(0, first)];
  }

  #service(name: string, start: (process: Process) => Promise<Pick<Service, "routes" | "stop">>): Supervised {
    const network = this.#network;
    return new Supervised(network, name, async (process) => {
      const service = await start(process);
      network.listen(`${name}:1`, { process, routes: service.routes });
      return async () => {
        network.unlisten(`${name}:1`, process);
        for (const call of network.callsOf(process)) {
          if (call.server === process && call.method.methodKind !== "unary") call.end(serverStopping);
        }
        await Promise.race([service.stop(), pause(1000)]);
      };
    });
  }
}

import { type Bus, openMemoryBus } from "@agent-reach/bus";
import { ReachError } from "@agent-reach/protocol";
import type { Plan } from "../plan.ts";
import { Pipe, type Process } from "../world/process.ts";
import type { World } from "../world/world.ts";

const calls = ["send", "broadcast", "append", "readLog", "startOfLog", "endOfLog"];

/** The in-memory bus as a server, which drops, doubles and delays what it carries. */
export class BusServer {
  readonly process: Process;
  downUntil = 0;
  /** They hear of each entry that is appended to a log. */
  readonly listeners: ((body: string) => void)[] = [];
  readonly #world: World;
  readonly #plan: Plan;
  #bus: Bus;

  constructor(world: World, plan: Plan) {
    this.process = world.spawn("bus");
    this.#world = world;
    this.#plan = plan;
    this.process.after(0, async () => {
      this.#bus = await openMemoryBus({ limits: plan.limits });
    });
  }

  connect(client: Process): Bus {
    const [up, down] = [new Pipe(this.process), new Pipe(client)];
    const ready = () => this.#world.now >= this.downUntil;
    const call =
      (name: string) =>
      (...args) =>
        new Promise((resolve, reject) => {
          if (!client.alive) return;
          up.send(async () => {
            if (!ready()) return down.send(() => reject(new ReachError("UNAVAILABLE", "the bus is away")));
            const result = await this.#bus[name](...args);
            if (name === "append") for (const listener of this.listeners) listener(args[1]);
            down.send(() => resolve(result));
          });
        });
    const subscribe = (name: string) => (address, receive) =>
      this.#bus[name](address, (body: string) => this.#deliver(client, down, () => receive(body), body));
    return {
      ...Object.fromEntries(calls.map((name) => [name, call(name)])),
      openInbox: subscribe("openInbox"),
      follow: subscribe("follow"),
      ready,
      close: async () => {},
    } as Bus;
  }

  #deliver(client: Process, down: Pipe, receive: () => void, body: string): void {
    const { strikes } = this.#plan;
    if (!client.alive || strikes("message dropped")) return;
    const arrive = () => {
      this.#world.note(`hears ${body}`);
      receive();
    };
    const later = () => client.after(this.#world.random.duration(1, 8000), arrive);
    if (strikes("message doubled")) later();
    if (strikes("message delayed")) later();
    else down.send(arrive);
  }
}

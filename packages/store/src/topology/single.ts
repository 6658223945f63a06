import type { Observation } from "@agent-reach/protocol";
import { examineRedis } from "../redis-checkup.ts";
import type { RedisTarget } from "../redis-url.ts";
import { Primary, type PrimaryOptions, type Probe } from "./primary.ts";
import type { Send, Topology } from "./topology.ts";

/** One address. Its one connection keeps the order, and sends again what was unanswered. */
export class SingleServer implements Topology {
  readonly home: Primary;
  readonly name: string;

  constructor(target: RedisTarget, probe: Probe, options: PrimaryOptions) {
    this.home = new Primary({ ...target, address: target.addresses[0] }, probe, options);
    this.name = this.home.connection.name;
  }

  open(): Promise<void> {
    return this.home.open();
  }

  run<Reply>(_prefix: string, _kind: unknown, send: Send<Reply>): Promise<Reply> {
    return send(this.home, false);
  }

  examine(): Promise<Observation[]> {
    return examineRedis(this.home.connection);
  }

  close(): Promise<void> {
    return this.home.close();
  }
}

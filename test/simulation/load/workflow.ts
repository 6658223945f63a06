import { startOrchestrator } from "@agent-reach/orchestrator";
import type { Scene } from "../scene.ts";
import type { Program } from "../world/supervised.ts";
import type { Script } from "./jobs.ts";

/** A run's input has a script for each of its calls. */
export interface Order {
  name: string;
  reserve: Script;
  items: Script[];
  optional: Script;
  ship: Script;
}

const expression = (cel: string) => `\${{ ${cel} }}`;
/** The handlers' outputs name the attempt that made them, so an undoing can say just what it undoes. */
const compensate = { call: "safe", input: { undoes: expression("output.fence") } };

export const workflow = {
  kind: "Workflow",
  name: "flow",
  steps: {
    reserve: { call: "plain", input: expression("input.reserve"), compensate },
    items: {
      call: "safe",
      forEach: "input.items",
      concurrency: 2,
      input: expression("item"),
      needs: "reserve",
      compensate,
    },
    optional: { call: "leaf1", input: expression("input.optional"), continueOnError: true },
    rest: { sleep: "400ms" },
    sign: { ask: "Ship it?", timeout: "700ms", default: true, needs: "rest" },
    ship: { call: "plain", input: expression("input.ship"), needs: ["items", "optional", "sign"] },
  },
  output: expression("[steps.reserve.output.fence, steps.ship.output.fence] + steps.items.output.map(one, one.fence)"),
};

export function orchestratorProgram({ plan, cluster }: Scene): Program {
  return async () =>
    startOrchestrator({ url: cluster.addresses().join(), tls: false, limits: plan.limits, log: cluster.log, env: {} })
      .stop;
}

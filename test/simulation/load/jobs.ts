import type { TaskOptions } from "agent-reach";
import { maxEnclosedLength } from "../../../services/router/src/task/record-text.ts";
import type { Feature, Plan } from "../plan.ts";
import type { Random } from "../world/random.ts";
import { agentNames, regions } from "./fleet.ts";
import { drawStages, type Stage } from "./moves.ts";
import { type Order, workflow } from "./workflow.ts";

/** What a handler does in one attempt, after its job's stages and children. */
export interface Act {
  ms: number;
  end: "succeed" | "throw" | "refuse" | "hang" | "decline" | "defer";
  afterMs?: number;
  tokens?: number;
  /** It goes on when it is told to abort. */
  deaf?: boolean;
}

/** A task's input is its script. The last act stands for all later attempts. */
export interface Script {
  name: string;
  acts: Act[];
  /** For a policy's filter. */
  region?: string;
  /** Makes the input too long to be stored with its record. */
  padding?: string;
  stages?: Stage[];
  children?: (Job & { awaited: boolean })[];
}

export interface Job {
  capability: string;
  input: Script | Order;
  options: TaskOptions;
}

/** More children than the router settles in one page. */
const crowd: Script["children"] = Array.from({ length: 270 }, () => ({
  capability: "plain",
  input: { name: "one of a crowd", acts: [{ ms: 0, end: "succeed" }] },
  options: { delayMs: 2000 },
  awaited: false,
}));

/** Makes up tasks. Each can end by itself, or by the breaking of a deadlock, so one that does not is the mesh's fault. */
export class Jobs {
  /** The ids of tasks that are known to be stored, for later ones to depend on. */
  readonly stored: string[] = [];
  readonly #random: Random;
  readonly #plan: Plan;
  readonly #keyed: Job[] = [];
  readonly #repeated: Script[] = [];
  #made = 0;
  #crowded = false;

  constructor(random: Random, plan: Plan) {
    this.#random = random;
    this.#plan = plan;
  }

  root(): Job {
    const random = this.#random;
    if (this.#with("deadlocks", 0.25)) return this.#tangle();
    if (this.#with("workflows", 0.1)) return this.#run();
    const job = this.#draw(0);
    const { options } = job;
    if (this.#with("ordering keys", 0.3)) options.orderingKey = `root${random.integer(1, 3)}`;
    if (this.#with("dependencies", 0.25) && this.stored.length > 0) {
      const recent = () => random.pick(this.stored.slice(-10));
      options.dependsOn = [...new Set(Array.from({ length: random.integer(1, 3) }, recent))];
    }
    if (job.input.children && !this.#crowded && this.#with("crowds", 0.3)) {
      this.#crowded = true;
      job.input.children = crowd;
    }
    if (this.#with("idempotency keys", 0.2)) {
      options.idempotencyKey = job.input.name;
      this.#keyed.push(job);
    } else if (this.#keyed.length > 0 && random.chance(0.2)) {
      const earlier = random.pick(this.#keyed.slice(-5));
      return { ...earlier, input: random.chance(0.8) ? earlier.input : { ...earlier.input, name: job.input.name } };
    }
    return job;
  }

  /** A tree that holds a key or a place, and then needs one that another such tree may hold. */
  #tangle(): Job {
    const random = this.#random;
    const claimant = (): Job => ({
      capability: random.pick(["plain", "outer"]),
      input: { name: `job${this.#made++}`, acts: this.#acts(0) },
      options: random.chance(0.8) ? { orderingKey: `knot${random.integer(1, 3)}` } : {},
    });
    const [root, job] = [claimant(), claimant()];
    if (this.#with("dependencies", 0.3) && this.stored.length > 0) job.options.dependsOn = this.stored.slice(-1);
    root.input.stages = [
      [{ kind: "step", name: "hold", ms: random.wholeDuration(1, 500) }],
      [{ kind: "call", name: "need", keyed: true, job }],
    ];
    return root;
  }

  #run(): Job {
    const random = this.#random;
    const script = (): Script => ({
      name: `job${this.#made++}`,
      acts: random.chance(0.12) ? [{ ms: random.wholeDuration(1, 500), end: "refuse" }] : this.#acts(0),
    });
    const items = Array.from({ length: random.integer(0, 4) }, script);
    const input = { name: `job${this.#made++}`, reserve: script(), items, optional: script(), ship: script() };
    return { capability: workflow.name, input, options: {} };
  }

  #draw(depth: number): Job {
    const random = this.#random;
    const capability = random.pick(["plain", "safe", "leaf1", "leaf2", depth === 0 ? "outer" : "plain"]);
    const policy = this.#plan.policies.of[capability];
    let input: Script = { name: `job${this.#made++}`, acts: this.#acts(policy?.breaker ? 0.45 : 0) };
    if (this.#made % 4 === 0) input.padding = "x".repeat(maxEnclosedLength);
    const options = this.#options();
    if (this.#with("expressions", 0.6)) input.region = random.pick(regions);
    if (policy?.cacheMs) {
      if (this.#repeated.length < 3) this.#repeated.push(input);
      input = random.pick(this.#repeated);
    }
    if (options.agent && input.region) options.agent = agentNames[regions.indexOf(input.region)];
    const branches = depth < 2 && !capability.startsWith("leaf");
    if (branches && this.#with("durable handlers", 0.3)) {
      input.stages = drawStages(random, this.#plan.uses, () => this.#draw(depth + 1));
    } else if (branches && this.#with("children", 0.3)) {
      const child = () => ({ ...this.#draw(depth + 1), awaited: random.chance(0.7) });
      input.children = Array.from({ length: random.integer(1, 3) }, child);
    } else if (depth > 0 && this.#with("ordering keys", 0.2)) options.orderingKey = "child";
    if ((input.stages || input.children) && this.#with("budgets", 0.5)) {
      options.budget = random.pick([{ tasks: random.integer(1, 4) }, { tokens: random.integer(1, 200) }]);
    }
    if ((input.stages || input.children) && !policy?.cacheMs && random.chance(0.25)) {
      options.allow = ["plain", "after", ...random.some(["safe", "leaf1", "leaf2"], 0.5)];
    }
    if (depth > 0 && !policy?.cacheMs && this.#with("idempotency keys", 0.1)) options.idempotencyKey = input.name;
    return { capability, input, options };
  }

  #with(feature: Feature, probability: number): boolean {
    return this.#plan.uses(feature) && this.#random.chance(probability);
  }

  #acts(failureChance: number): Act[] {
    const random = this.#random;
    const act = (end: Act["end"]): Act => ({
      ms: random.chance(0.3) ? 0 : random.wholeDuration(1, 800),
      end,
      afterMs: end === "defer" ? random.wholeDuration(10, 1500) : undefined,
      tokens: this.#with("shared limits", 0.5) || this.#with("budgets", 0.5) ? random.integer(1, 150) : undefined,
      deaf: random.chance(0.15) || undefined,
    });
    const acts: Act[] = [];
    if (this.#with("hand-backs", 0.25)) acts.push(act(random.pick(["decline", "defer"])));
    while (random.chance(failureChance) || this.#with("retries", 0.25)) acts.push(act("throw"));
    if (this.#with("timeouts", 0.04)) acts.push(act("hang"));
    if (this.#with("hand-backs", 0.1)) acts.push(act(random.pick(["decline", "defer"])));
    return [...acts, act(this.#with("retries", 0.1) ? random.pick(["throw", "refuse"]) : "succeed")];
  }

  #options(): TaskOptions {
    const random = this.#random;
    const options: TaskOptions = {};
    if (this.#with("retries", 0.4)) options.maxAttempts = random.integer(1, 5);
    if (this.#with("retries", 0.3)) options.backoffMs = random.pick([0, 10, 500]);
    if (this.#with("delays", 0.25)) options.delayMs = random.wholeDuration(1, 3000);
    if (this.#with("timeouts", 0.2)) options.timeoutMs = random.wholeDuration(20, 1500);
    if (this.#with("timeouts", 0.1)) options.idleTimeoutMs = random.wholeDuration(20, 1500);
    if (this.#with("timeouts", 0.2)) options.totalTimeoutMs = random.wholeDuration(5, 5000);
    if (this.#with("selectors", 0.3)) options.agent = random.pick(agentNames);
    else if (this.#with("selectors", 0.05)) Object.assign(options, { agentTags: ["nobody"], totalTimeoutMs: 5000 });
    if (this.#with("delivery modes", 0.6)) options.delivery = random.pick(["at_most_once", "exactly_once"]);
    if (this.#with("priorities", 0.6)) options.priority = random.pick(["high", "low"]);
    if (this.#with("onComplete", 0.2)) options.onComplete = "after";
    if (this.#with("sessions", 0.4)) options.session = `talk${random.integer(1, 8)}`;
    return options;
  }
}

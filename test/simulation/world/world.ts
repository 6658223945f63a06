import { createHash } from "node:crypto";
import { enter } from "./globals.ts";
import { Process } from "./process.ts";
import { Random } from "./random.ts";

interface Step {
  at: number;
  process: Process;
  run: () => unknown;
}

export interface Violation {
  rule: string;
  detail: string;
  at: number;
}

/** Where the virtual clock starts. */
export const epochMs = Date.UTC(2030, 0, 1);
const stepsInBatch = 2000;
/** Far more than any run takes, so only code that spins reaches it. */
const maxSteps = 3_000_000;

/** The virtual clock, the one source of chance, and the steps that are yet to run. */
export class World {
  readonly random: Random;
  /** The longest that a message takes when nothing is wrong. */
  readonly latencyMs: number;
  /** Runs the faults and the checks. It never fails. */
  readonly director = new Process(this, "director");
  readonly trace: string[] = [];
  /** How often each kind of thing has happened. */
  readonly counts = new Map<string, number>();
  now = 0;
  steps = 0;
  /** Faults of the bus do not count: they may delay work a little, and do nothing else. */
  lastFaultAt = -Infinity;
  current = this.director;
  /** The first, which ends the run. */
  violation: Violation | undefined;
  /** The next is last. */
  readonly #agenda: Step[] = [];
  #stopped = false;

  constructor(seed: number) {
    this.random = new Random(seed);
    this.latencyMs = this.random.duration(0.5, 30);
  }

  get digest(): string {
    return createHash("sha256").update(this.trace.join("\n")).update(`${this.steps}`).digest("hex").slice(0, 16);
  }

  spawn(name: string): Process {
    return new Process(this, name);
  }

  /** Steps for the same time run in the order in which they were scheduled. */
  schedule(process: Process, at: number, run: () => unknown): void {
    let [low, high] = [0, this.#agenda.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#agenda[middle].at > at) low = middle + 1;
      else high = middle;
    }
    this.#agenda.splice(low, 0, { at, process, run });
  }

  note(text: string): void {
    this.trace.push(`${this.now.toFixed(2).padStart(9)} ${this.current.name.padEnd(10)} ${text}`);
  }

  count(what: string): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
  }

  fault(kind: string, detail = ""): void {
    this.count(kind);
    if (!/^(message|bus) /.test(kind)) this.lastFaultAt = this.now;
    this.note(`FAULT ${kind} ${detail}`);
  }

  violate(rule: string, detail: string): void {
    this.violation ??= { rule, detail, at: this.now };
    this.note(`VIOLATION ${rule}: ${detail}`);
    this.stop();
  }

  stop(): void {
    this.#stopped = true;
  }

  /**
   * Each step is a real immediate, so Node settles its promises, and reports its unhandled rejections, before the next.
   * Nothing else can run between the immediates of one batch, so the test runner never meets the patched globals.
   */
  async run(): Promise<void> {
    while (!this.#stopped) {
      await new Promise((resolve) => {
        let leave: () => void;
        setImmediate(() => {
          leave = enter(this);
        });
        for (let step = 0; step < stepsInBatch; step++) setImmediate(this.#step);
        setImmediate(() => resolve(leave()));
      });
      if (this.steps > maxSteps) this.violate("all work ends", `${maxSteps} steps have run; something spins`);
    }
  }

  readonly #step = (): void => {
    if (this.#stopped) return;
    const { at, process, run } = this.#agenda.pop() as Step;
    this.now = at;
    if (!process.alive) return;
    if (process.frozenUntil > at) {
      this.schedule(process, process.frozenUntil, run);
      return;
    }
    this.current = process;
    this.steps++;
    try {
      run();
    } catch (error) {
      this.uncaught(error);
    }
  };

  readonly uncaught = (error: unknown): void => {
    if (this.current.alive)
      this.violate("no process dies", `${this.current.name}: ${(error as Error)?.stack ?? error}`);
  };
}

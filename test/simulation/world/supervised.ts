import type { Network } from "./network.ts";
import type { Process } from "./process.ts";

/** Resolves, once the program has started, to what it does on SIGTERM. */
export type Program = (process: Process) => Promise<() => Promise<unknown>>;

/** A program that is started again, as a new process, some time after each one has ended. */
export class Supervised {
  readonly name: string;
  process: Process;
  readonly #network: Network;
  readonly #program: Program;
  #runs = 0;
  #onTerm: (() => Promise<unknown>) | undefined;
  #retired = false;

  constructor(network: Network, name: string, program: Program) {
    this.name = name;
    this.#network = network;
    this.#program = program;
    this.#start();
  }

  /** A second time, it does not wait. */
  terminate(): void {
    const [process, onTerm] = [this.process, this.#onTerm];
    this.#onTerm = undefined;
    process.after(0, async () => {
      await onTerm?.();
      this.#network.kill(process);
    });
  }

  /** Terminates it for good. */
  retire(): void {
    this.#retired = true;
    this.terminate();
  }

  #start(): void {
    const { world } = this.#network;
    const process = world.spawn(`${this.name}.${this.#runs++}`);
    process.skewMs = world.random.pick([0, -600_000, 600_000]);
    this.process = process;
    this.#onTerm = undefined;
    process.after(world.random.duration(1, 50), async () => {
      world.note("starts");
      this.#onTerm = await this.#program(process);
    });
    process.onCrash(() => {
      world.note(`${process.name} has ended`);
      world.director.after(world.random.duration(20, 4000), () => this.#retired || this.#start());
    });
  }
}

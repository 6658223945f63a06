// What the product's code finds in place of Node's timers, clocks and chance while a world runs.
import type { Process } from "./process.ts";
import { epochMs, type World } from "./world.ts";

class Timer {
  readonly #process: Process;
  readonly #run: () => void;
  readonly #ms: number;
  readonly #repeats: boolean;
  /** Rises to void the step that is scheduled. */
  #round = 0;
  #cleared = false;

  constructor(process: Process, run: () => void, ms: number, repeats: boolean) {
    this.#process = process;
    this.#run = run;
    // As Node reads it.
    this.#ms = ms >= 1 && ms < 2 ** 31 ? ms : 1;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    const round = ++this.#round;
    this.#process.after(this.#ms, () => {
      if (this.#cleared || round !== this.#round) return;
      if (this.#repeats) this.refresh();
      this.#run();
    });
    return this;
  }

  clear(): void {
    this.#cleared = true;
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }
}

/** Patches the globals, and gives the function that restores them. */
export function enter(world: World): () => void {
  const timer =
    (repeats: boolean) =>
    (run, ms, ...args) =>
      new Timer(world.current, () => run(...args), ms, repeats);
  const clear = (started?: Timer) => started?.clear();
  const patches: [object, string, unknown][] = [
    [globalThis, "setTimeout", timer(false)],
    [globalThis, "setInterval", timer(true)],
    [globalThis, "clearTimeout", clear],
    [globalThis, "clearInterval", clear],
    [globalThis, "setImmediate", (run, ...args) => world.current.atEndOfTurn(() => run(...args))],
    [Date, "now", () => Math.floor(epochMs + world.now + world.current.skewMs)],
    [performance, "now", () => world.now],
    [Math, "random", world.random.next],
    [process, "pid", 1],
    [process, "emitWarning", (warning) => world.note(`warns: ${warning}`)],
  ];
  const originals = patches.map(([owner, name]) => owner[name]);
  const set = (owner: object, name: string, value: unknown) =>
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  for (const [owner, name, patch] of patches) set(owner, name, patch);
  const listeners = process.listeners("unhandledRejection");
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", world.uncaught);
  return () => {
    for (const [index, [owner, name]] of patches.entries()) set(owner, name, originals[index]);
    process.off("unhandledRejection", world.uncaught);
    for (const listener of listeners) process.on("unhandledRejection", listener);
  };
}

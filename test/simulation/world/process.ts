import type { World } from "./world.ts";

/** A simulated process. It runs only in the steps that are scheduled for it, so a crash or a freeze stops all of it. */
export class Process {
  readonly name: string;
  readonly world: World;
  /** How far its wall clock is off. */
  skewMs = 0;
  alive = true;
  frozenUntil = 0;
  readonly #mourners: (() => void)[] = [];
  #turnEndsAt = 0;

  constructor(world: World, name: string) {
    this.world = world;
    this.name = name;
  }

  after(ms: number, run: () => unknown): void {
    this.world.schedule(this, this.world.now + ms, run);
  }

  /** A turn takes a moment, so that what arrives close together is batched as it would be. */
  atEndOfTurn(run: () => unknown): void {
    const { now, random } = this.world;
    if (this.#turnEndsAt <= now) this.#turnEndsAt = now + random.duration(0.01, 0.5);
    this.world.schedule(this, this.#turnEndsAt, run);
  }

  freeze(ms: number): void {
    this.frozenUntil = Math.max(this.frozenUntil, this.world.now + ms);
  }

  onCrash(mourn: () => void): void {
    this.#mourners.push(mourn);
  }

  crash(): void {
    if (!this.alive) return;
    this.alive = false;
    for (const mourn of this.#mourners) mourn();
  }
}

/** One direction of a connection: what is sent arrives in order, after a while. */
export class Pipe {
  readonly #to: Process;
  #lastAt = 0;
  #open = true;

  constructor(to: Process) {
    this.#to = to;
  }

  send(deliver: () => unknown): void {
    const { world } = this.#to;
    if (!this.#open) return;
    this.#lastAt = Math.max(this.#lastAt, world.now + world.random.duration(0.05, world.latencyMs));
    world.schedule(this.#to, this.#lastAt, () => this.#open && deliver());
  }

  /** Holds back whatever is sent from now on. */
  stall(ms: number): void {
    this.#lastAt = Math.max(this.#lastAt, this.#to.world.now + ms);
  }

  /** Loses what is on its way, and all that is sent later. */
  cut(): void {
    this.#open = false;
  }
}

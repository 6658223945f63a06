import { keysOf, type Members } from "./values.ts";

/** For one expression, or all those of one template. A unit is about the work of reading one field. */
export const maxCost = 2_000_000;
/** So that the limit allows one pass over a text as long as the largest payload. */
const charactersPerUnit = 32;

/** Not a `Fault`, so no `||` or `exists` can pass over it. */
export class CostExceeded extends Error {}

/** Counts work and never time, so that an expression gives the same answer on every replica and in every replay. */
export class Meter {
  #left = maxCost;

  get left(): number {
    return this.#left;
  }

  spend(units: number): void {
    this.#left -= units;
    if (this.#left < 0) throw new CostExceeded();
  }

  spendOnText(characters: number): void {
    this.spend(characters / charactersPerUnit);
  }

  keysOf(map: Members): string[] {
    const keys = keysOf(map);
    this.spend(4 * keys.length);
    return keys;
  }
}

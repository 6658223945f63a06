import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import type { Lineage, LineageChange } from "../connection/lineage.ts";

interface Line {
  change?: LineageChange;
  asked?: string;
  mark?: string;
}

/**
 * What a handler would keep in memory, kept in a file for a script, whose every command is a process of its own.
 * Lines are only appended, so commands that run side by side agree on their order with no lock.
 */
export class Journal {
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** Moves `lineage` as the commands so far have moved theirs. */
  replay(lineage: Lineage): void {
    for (const { change } of this.#lines()) if (change) lineage.merge(change);
  }

  record(change: LineageChange | undefined): void {
    if (change) this.#append({ change });
  }

  /** How often the script has asked for `fingerprint`, counting this time. */
  occurrence(fingerprint: string): number {
    const mark = randomUUID();
    this.#append({ asked: fingerprint, mark });
    const alike = this.#lines().filter(({ asked }) => asked === fingerprint);
    return alike.findIndex((line) => line.mark === mark) + 1;
  }

  #append(line: Line): void {
    appendFileSync(this.#path, `${JSON.stringify(line)}\n`, { mode: 0o600 });
  }

  #lines(): Line[] {
    // What follows the last line end is still being written.
    const whole = readFileSync(this.#path, "utf8").split("\n").slice(0, -1);
    return whole.map((line) => JSON.parse(line));
  }
}

import { EventEmitter } from "node:events";

/** Acts on the sequences that `reach watch` may write, and throws on any other control character. */
export class FakeTerminal extends EventEmitter {
  columns = 100;
  rows = 20;
  writableNeedDrain = false;
  /** The private modes that are not as they were at first. */
  changedModes = new Set<string>();
  writes: string[] = [];
  #lines: string[] = [];
  #row = 0;

  hasColors = () => true;

  get lines() {
    return [...this.#lines];
  }

  write(text: string) {
    this.writes.push(text);
    for (const part of text.split("\u001b[").slice(1)) {
      const [, count, command, rest] = /^(\??\d*)([HJKhlm])(\P{Cc}*)$/u.exec(part);
      if (command === "H") this.#row = Number(count) - 1;
      if (command === "J") this.#lines.length = this.#row;
      else if (command === "H") this.#lines[this.#row] = rest;
      else if (command === "m") this.#lines[this.#row] += rest;
      else if (command !== "K" && !this.changedModes.delete(count)) this.changedModes.add(count);
    }
    return true;
  }

  resize(columns: number, rows: number) {
    this.#lines = this.#lines.slice(0, rows);
    Object.assign(this, { columns, rows }).emit("resize");
  }
}

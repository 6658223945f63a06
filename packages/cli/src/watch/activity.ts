import type { TaskEvent } from "@agent-reach/sdk";
import { toJsonLine } from "../output/json.ts";
import { excerpt } from "../output/table.ts";

const maxRemarkLength = 300;

/** What a task's latest attempt has said. It is an agent's text, and is not yet printable. */
export class Activity {
  /** Its last progress, or its last delta that was no string. */
  remark = "";
  /** Its deltas that were strings, run together: all of them, or at least the last `kept` characters. */
  text = "";
  readonly #kept: number;
  #attempt = 0;

  constructor(kept: number) {
    this.#kept = kept;
  }

  hear(event: TaskEvent): void {
    if (event.attempt > this.#attempt) [this.#attempt, this.remark, this.text] = [event.attempt, "", ""];
    if (event.type === "state") return;
    if (event.type === "gap") {
      if (this.text) this.text += "…";
      return;
    }
    const json = toJsonLine(event.data).trim();
    const words: string | undefined = json.startsWith('"') ? JSON.parse(json) : undefined;
    if (event.type === "progress" || words === undefined) this.remark = excerpt(words ?? json, maxRemarkLength);
    else this.text += words;
    if (this.text.length > 2 * this.#kept) this.text = `…${this.text.slice(-this.#kept)}`;
  }
}

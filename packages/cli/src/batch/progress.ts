import { pause } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { formatDuration } from "../output/times.ts";
import type { Receipt } from "./feeder.ts";

const barMs = 250;
const plainMs = 10_000;
/** With nothing ending for this long, it says what the work waits for. */
const stallMs = 5_000;
const barWidth = 24;

/** Tells a person, on stderr, how a run is going: as a bar on a terminal, and otherwise as a line now and then. */
export class Progress {
  /** Lines that the mesh has answered; those of them that an earlier run had submitted; those that this one retried. */
  submitted = 0;
  known = 0;
  retried = 0;
  /** Lines whose results are written, and those of them that did not succeed. */
  written = 0;
  failed = 0;
  /** The first line whose result is not written. */
  awaited: Receipt | undefined;
  readonly #total: number;
  readonly #quiet: boolean;
  readonly #explained = new Set<string>();
  readonly #stopped = new AbortController();
  #barShown = false;

  constructor(total: number, quiet: boolean) {
    this.#total = total;
    this.#quiet = quiet;
  }

  /** Says it once for each topic. */
  explain(topic: string, message: string): void {
    if (this.#quiet || this.#stopped.signal.aborted || this.#explained.has(topic)) return;
    this.#explained.add(topic);
    this.hideBar();
    note(printable(message));
  }

  /** Before anything else is written to the terminal. */
  hideBar(): void {
    if (this.#barShown) process.stderr.write("\r\x1b[K");
    this.#barShown = false;
  }

  stop(): void {
    this.#stopped.abort();
    this.hideBar();
  }

  /** Reports until it is stopped. An outage only leaves the figures as they were. */
  async follow(mesh: Mesh, name: string): Promise<void> {
    const { signal } = this.#stopped;
    const terminal = process.stderr.isTTY && process.env.TERM !== "dumb";
    const samples: Sample[] = [];
    let [done, failed] = [0, 0];
    let movedAt = performance.now();
    let printedAt = movedAt;
    while (!this.#quiet) {
      await pause(terminal ? barMs : 1000, signal);
      if (signal.aborted) return;
      // Read first: lines that are submitted after the count would pass for ended.
      const { submitted } = this;
      const status = await mesh
        .batch(name)
        .status()
        .catch((error) => {
          if (error.reason === "UNAVAILABLE") this.explain(error.reason, `waiting for the mesh: ${error.message}`);
        });
      if (signal.aborted) return;
      const at = performance.now();
      const ended = Math.max(this.written, status ? submitted - status.unfinished : 0);
      if (ended > done) [done, movedAt] = [ended, at];
      // The batch's count may include lines that are no longer in the file.
      const exact = status !== undefined && status.total <= submitted;
      failed = Math.max(failed, this.failed, exact ? status.failed + status.timedOut + status.canceled : 0);
      if (samples.push({ at, done }) > 60) samples.shift();
      const figures = `${done}/${this.#total} done${failed ? `, ${failed} failed` : ""}${timeLeft(samples, this.#total)}`;
      if (terminal) this.#showBar(done, figures);
      else if (at - printedAt >= plainMs) {
        printedAt = at;
        note(figures);
      }
      if (at - movedAt >= stallMs) {
        movedAt = at;
        await this.#explainWait(mesh);
      }
    }
  }

  #showBar(done: number, figures: string): void {
    const filled = Math.floor((barWidth * done) / this.#total);
    const text = `[${"#".repeat(filled).padEnd(barWidth, "-")}] ${figures}`;
    process.stderr.write(`\r${text.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
    this.#barShown = true;
  }

  async #explainWait(mesh: Mesh): Promise<void> {
    const { awaited } = this;
    if (!awaited || !("id" in awaited)) return;
    const { line, id } = awaited;
    const task = mesh.task(id);
    const wait = (await task.get({ payloads: false }).catch(() => {}))?.waitingFor;
    if (wait) this.explain(`wait:${wait.reason}`, `line ${line} waits: ${wait.message} (more in "reach why ${id}")`);
  }
}

interface Sample {
  at: number;
  done: number;
}

function timeLeft(samples: Sample[], total: number): string {
  const [first, last] = [samples[0], samples.at(-1)] as [Sample, Sample];
  if (last.done === first.done || last.done === total) return "";
  const ms = ((total - last.done) * (last.at - first.at)) / (last.done - first.done);
  return `, about ${formatDuration(Math.ceil(ms / 1000) * 1000)} left`;
}

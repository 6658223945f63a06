import { type FailureData, splitBatch } from "@agent-reach/protocol";
import type { Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { keys } from "./keys.ts";

export interface Halt {
  /** The key of the step or item that failed. */
  key: string;
  error: FailureData;
}

export type Note =
  /** A failure that the run went on from. */
  | { type: "tolerated"; key: string; error: FailureData }
  /** The step's idempotency key was this other task's. */
  | { type: "joined"; key: string; taskId: string }
  | ({ type: "halted"; region: string } & Halt)
  /** Comes before the compensation starts, since a run can be canceled at any moment after. */
  | { type: "undoing"; key: string }
  | { type: "undoFailed"; key: string; error: FailureData }
  /** A retry's finding: which of the compensations that the run before it began had succeeded. */
  | { type: "resumed"; undone: string[] };

interface Entry {
  /** A retry inherits the entries of the runs before it, and adds its own. */
  runId: string;
  notes: Note[];
}

const entryCharacters = 256 * 1024;

/**
 * The decisions that a replay could not make again from the run's children alone: a refused submit leaves no child, and
 * which failure came first depends on timing. Nothing may act on a note until it is written. A run in which nothing
 * fails writes none.
 */
export class Journal {
  readonly tolerated = new Map<string, FailureData>();
  readonly joined = new Map<string, string>();
  /** By the key of the region. */
  readonly halts = new Map<string, Halt>();
  readonly undoFailures = new Map<string, FailureData>();
  undoing = new Set<string>();
  /** The compensations of an earlier run whose outcome is not yet noted. */
  unsettled: { runId: string; keys: ReadonlySet<string> } | undefined;
  readonly #undone = new Set<string>();
  readonly #task: Task;
  #runId = "";
  #entries = 0;
  #unwritten: Note[] | undefined;
  #written: Promise<void> = Promise.resolve();

  private constructor(task: Task) {
    this.#task = task;
  }

  static async read(task: Task): Promise<Journal> {
    const journal = new Journal(task);
    for (; ; journal.#entries++) {
      const recorded = (await task.recall(keys.journal(journal.#entries + 1))) as JsonText | undefined;
      if (!recorded) break;
      const { runId, notes } = JSON.parse(recorded.text) as Entry;
      journal.#turnTo(runId);
      for (const note of notes) journal.#apply(note);
    }
    journal.#turnTo(task.id);
    return journal;
  }

  /** Notes that come while an entry is being written share the next. */
  note(note: Note): Promise<void> {
    this.#apply(note);
    if (!this.#unwritten) {
      const notes: Note[] = [];
      this.#unwritten = notes;
      this.#written = this.#written.then(() => this.#write(notes));
    }
    this.#unwritten.push(note);
    return this.#written;
  }

  /** What was compensated runs again under a new key, which neither the mesh nor an outside system takes for a repeat. */
  currentKey(first: string): string {
    let key = first;
    for (let generation = 2; this.#undone.has(key); generation++) key = keys.generation(first, generation);
    return key;
  }

  async #write(all: Note[]): Promise<void> {
    this.#unwritten = undefined;
    for (const notes of splitBatch(all, (note) => JSON.stringify(note).length, entryCharacters)) {
      await this.#task.step(keys.journal(++this.#entries), (): Entry => ({ runId: this.#runId, notes }));
    }
  }

  #apply(note: Note): void {
    switch (note.type) {
      case "tolerated":
        this.tolerated.set(note.key, note.error);
        break;
      case "joined":
        this.joined.set(note.key, note.taskId);
        break;
      case "halted":
        this.halts.set(note.region, note);
        break;
      case "undoing":
        this.undoing.add(note.key);
        break;
      case "undoFailed":
        this.undoFailures.set(note.key, note.error);
        break;
      case "resumed":
        for (const key of note.undone) this.#undone.add(key);
        this.unsettled = undefined;
    }
  }

  /** A retry tries the failed step afresh. Other failures stand, since later steps were given what followed from them. */
  #turnTo(runId: string): void {
    if (runId === this.#runId) return;
    for (const [region, { key }] of this.halts) if (key !== region) this.tolerated.delete(key);
    if (this.undoing.size > 0) this.unsettled = { runId: this.#runId, keys: this.undoing };
    this.undoing = new Set();
    this.halts.clear();
    this.joined.clear();
    this.undoFailures.clear();
    this.#runId = runId;
  }
}

import { pause } from "@agent-reach/protocol";
import { serverStopping } from "@agent-reach/service-kit";
import { sql } from "kysely";
import { stringArray } from "../binary-array.ts";
import type { Hub } from "../hub.ts";
import { type BoardName, type Change, toChange } from "./change.ts";
import { readChanges, readRevision } from "./read.ts";

/** How long a change that another replica made can go unnoticed. */
export const pollMs = 100;

/** What the watchers of one board share. */
interface Watched extends BoardName {
  /** The latest that is known to be committed. */
  revision: number;
  watchers: number;
  waiting: Set<(failure?: unknown) => void>;
  /** The reads under way, by the revision that they follow. Watchers that keep in step make one. */
  reads: Map<number, Promise<Change[]>>;
}

/** No name holds a line break. */
const idOf = ({ namespace, project }: BoardName): string => `${namespace}\n${project}`;

/**
 * The watches of one replica. Each is only a place in the table of changes, and reads on when its client has taken
 * what it was sent, so nothing gathers for a slow one. One query asks after all the boards that are waited on.
 */
export class Watchers {
  readonly #hub: Hub;
  readonly #boards = new Map<string, Watched>();
  #polling = false;

  constructor(hub: Hub) {
    this.#hub = hub;
    hub.loops.signal.addEventListener("abort", () => {
      for (const board of this.#boards.values()) wake(board);
    });
  }

  /** Tells of a revision that is committed. */
  reached(name: BoardName, revision: number): void {
    const board = this.#boards.get(idOf(name));
    if (!board || revision <= board.revision) return;
    board.revision = revision;
    wake(board);
  }

  /** Runs of changes, and an empty one for each heartbeat without any. */
  async *watch(name: BoardName, after: number, signal: AbortSignal): AsyncIterable<Change[]> {
    const { db, loops } = this.#hub;
    const id = idOf(name);
    const board = this.#boards.get(id) ?? { ...name, revision: 0, watchers: 0, waiting: new Set(), reads: new Map() };
    this.#boards.set(id, board);
    board.watchers++;
    try {
      this.reached(name, await readRevision(db, name, after));
      for (let place = after; ; ) {
        if (place >= board.revision) await this.#wait(board, signal);
        if (loops.signal.aborted) throw serverStopping;
        signal.throwIfAborted();
        const changes = place < board.revision ? await this.#read(board, place) : [];
        place += changes.length;
        yield changes;
      }
    } finally {
      if (--board.watchers === 0) this.#boards.delete(id);
    }
  }

  #read(board: Watched, after: number): Promise<Change[]> {
    const read =
      board.reads.get(after) ??
      readChanges(this.#hub.db, board, after, board.revision)
        .then((rows) => rows.map(toChange))
        .finally(() => board.reads.delete(after));
    board.reads.set(after, read);
    return read;
  }

  /** Until the board changes, a heartbeat is due, or the watch must end. */
  #wait(board: Watched, signal: AbortSignal): Promise<void> {
    const { limits, loops } = this.#hub;
    return new Promise((resolve, reject) => {
      if (signal.aborted || loops.signal.aborted) return resolve();
      const end = (failure?: unknown): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", resume);
        board.waiting.delete(end);
        if (failure) reject(failure);
        else resolve();
      };
      const resume = (): void => end();
      const timer = setTimeout(resume, limits.heartbeatMs);
      signal.addEventListener("abort", resume);
      board.waiting.add(end);
      if (!this.#polling) loops.run("watching boards", this.#poll());
    });
  }

  async #poll(): Promise<void> {
    const { db, loops } = this.#hub;
    this.#polling = true;
    for (;;) {
      await pause(pollMs, loops.signal);
      const boards = [...this.#boards.values()].filter((board) => board.waiting.size > 0);
      if (boards.length === 0) break;
      const column = (name: keyof BoardName) =>
        sql`${stringArray(
          "text",
          boards.map((board) => board[name]),
        )}::text[]`;
      try {
        const { rows } = await sql<BoardName & { revision: number }>`
          select found.* from unnest(${column("namespace")}, ${column("project")}) wanted (namespace, project), lateral (
            select * from boards where namespace = wanted.namespace and project = wanted.project limit 1
          ) found`.execute(db);
        for (const row of rows) this.reached(row, row.revision);
      } catch (error) {
        // A stream that can learn of no change must not look healthy: its client may find a replica that can.
        for (const board of boards) wake(board, error);
      }
    }
    this.#polling = false;
  }
}

function wake(board: Watched, failure?: unknown): void {
  for (const end of board.waiting) end(failure);
}

import type { ActOptions } from "../connection/current-task.ts";
import { boardOf } from "./board-calls.ts";
import type { ContextParts } from "./parts.ts";

/** One set or delete. A key's value is its latest change. */
export interface BoardChange<Value = unknown> {
  key: string;
  /** `undefined` for a delete. */
  value: Value;
  /** Counts the changes of this key, from 1. A delete takes a version too, so none is used twice. */
  version: number;
  /** Counts the changes of the whole board. `watch({ after: revision })` resumes from here. */
  revision: number;
  deleted: boolean;
  /** The agent whose handler made it, or else the writer's `identity`. */
  author: string;
  /** Set, like `traceId`, if a handler made it. */
  taskId?: string | undefined;
  traceId?: string | undefined;
  changedAt: Date;
}

/** What `get` gives for a key that has no value. As `ifVersion`, its version means "only if there is still none". */
export type AbsentBoardValue = { key: string; value: undefined; version: 0 } & {
  [Field in Exclude<keyof BoardChange, "key" | "value" | "version">]?: undefined;
};

export interface BoardWriteOptions extends ActOptions {
  /** It fails with `VERSION_CONFLICT` unless this is the key's version. 0 stands for a key that has no value. */
  ifVersion?: number | undefined;
}

export interface BoardHistoryOptions {
  /** By default all. */
  limit?: number | undefined;
  /** Only versions below this. */
  before?: number | undefined;
}

export interface BoardWatchOptions {
  /** In place of the current values, every change after this revision. */
  after?: number | undefined;
  /** Aborting it ends the watch with `CANCELED`. */
  signal?: AbortSignal | undefined;
}

/** A project's named values. `Value` is what you declare them to be; nothing checks it. */
export interface Board<Value = unknown> {
  readonly project: string;
  get(key: string): Promise<BoardChange<Value> | AbsentBoardValue>;
  set(key: string, value: Value, options?: BoardWriteOptions): Promise<BoardChange<Value>>;
  /** Gives the change, or nothing if the key had no value. Its history stays. */
  delete(key: string, options?: BoardWriteOptions): Promise<BoardChange<undefined> | undefined>;
  /** All the values of one moment, by key. */
  list(): Promise<BoardChange<Value>[]>;
  /** The key's changes, newest first. */
  history(key: string, options?: BoardHistoryOptions): Promise<BoardChange<Value | undefined>[]>;
  /** The current values, oldest first, and then every change, once and in order, through any number of breaks. */
  watch(options?: BoardWatchOptions): AsyncGenerator<BoardChange<Value | undefined>, void>;
}

export interface Boards {
  /** A project's blackboard, which is there as soon as it is named. */
  board<Value = unknown>(project: string): Board<Value>;
}

export function boards(parts: ContextParts): Boards {
  return { board: <Value>(project: string) => boardOf(parts, project) as Board<Value> };
}

import { jsonOf, toPayload } from "@agent-reach/protocol";
import { ContextService, type Entry } from "@agent-reach/protocol/context";
import { v7 } from "uuid";
import type { Connection, RequestOptions } from "../connection/connection.ts";
import type { ActOptions } from "../connection/current-task.ts";
import { type ReadJson, writeJson } from "../values/json.ts";
import { anything, checkOptions, flag, id, listOf, name, type Rules, tags, text } from "../values/options.ts";
import { dateOf } from "../values/time.ts";

export type EntryType =
  "task_goal" | "partial_result" | "final_result" | "user_feedback" | "decision" | "artifact" | "note" | (string & {});

export interface NewEntry {
  /** "note" by default. */
  type?: EntryType | undefined;
  /** Any JSON value. */
  content?: unknown;
  summary?: string | undefined;
  tags?: readonly string[] | undefined;
  /** The ids of the entries that it builds on. */
  parents?: readonly string[] | undefined;
}

export interface ContextEntry {
  id: string;
  type: EntryType;
  content: unknown;
  summary: string;
  tags: string[];
  parents: string[];
  /** The agent whose handler wrote it, or else the writer's `identity`. */
  author: string;
  /** Set, like `traceId`, if a handler wrote it. */
  taskId?: string | undefined;
  traceId?: string | undefined;
  createdAt: Date;
}

export type WriteOptions = ActOptions;

/** The notebook that agents share. An entry never changes. */
export interface Context {
  write(entry: NewEntry, options?: WriteOptions): Promise<ContextEntry>;
  get(id: string): Promise<ContextEntry>;
  /** The entry and all its ancestors, each once, oldest first. */
  chain(id: string): Promise<ContextEntry[]>;
}

const entryRules: Rules<NewEntry> = { type: name, content: anything, summary: text, tags, parents: listOf(id) };

export class ContextClient implements Context {
  readonly #connection: Connection;
  readonly #read: ReadJson;

  constructor(connection: Connection, read: ReadJson) {
    this.#connection = connection;
    this.#read = read;
  }

  async write(entry: NewEntry, options: WriteOptions = {}): Promise<ContextEntry> {
    checkOptions("context.write", entry, entryRules);
    checkOptions("context.write", options, { detached: flag });
    const { maxInlinePayloadBytes } = this.#connection.limits;
    const request = {
      id: v7(),
      type: entry.type,
      content: toPayload(writeJson("the entry's content", entry.content, maxInlinePayloadBytes, "INVALID_ARGUMENT")),
      summary: entry.summary,
      tags: entry.tags?.slice(),
      parentIds: entry.parents?.slice(),
    };
    const principal = this.#connection.author(options);
    const response = await this.#connection.unary(ContextService.method.writeEntry, request, { principal });
    return this.#show(response.entry as Entry);
  }

  get(entryId: string): Promise<ContextEntry> {
    return this.fetch(entryId, {});
  }

  async fetch(entryId: string, options: RequestOptions): Promise<ContextEntry> {
    id("the entry's id", entryId);
    const { entry } = await this.#connection.unary(ContextService.method.getEntry, { id: entryId }, options);
    return this.#show(entry as Entry);
  }

  async chain(entryId: string): Promise<ContextEntry[]> {
    id("the entry's id", entryId);
    // After a break the stream starts over.
    const chain = new Map<string, ContextEntry>();
    for await (const { entries } of this.#connection.stream(ContextService.method.getChain, () => ({ id: entryId }))) {
      for (const entry of entries) chain.set(entry.id, this.#show(entry));
    }
    return [...chain.values()];
  }

  #show(entry: Entry): ContextEntry {
    return {
      id: entry.id,
      type: entry.type,
      content: this.#read(jsonOf(entry.content)),
      summary: entry.summary,
      tags: entry.tags,
      parents: entry.parentIds,
      author: entry.author,
      taskId: entry.taskId || undefined,
      traceId: entry.traceId || undefined,
      createdAt: dateOf(entry.createdAtMs),
    };
  }
}

import { randomUUID } from "node:crypto";
import {
  checkSummary,
  distinctIn,
  fromFailure,
  maxAudience,
  maxWrittenEntries,
  type PayloadData,
  type Principal,
  packPayload,
  type ReachError,
  toPayload,
} from "@agent-reach/protocol";
import {
  ContextService,
  type NewEntrySchema,
  type WriteEntriesResponse,
  type WriteResult,
} from "@agent-reach/protocol/context";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { v7 } from "uuid";
import type { Connection } from "../connection/connection.ts";
import { type ActOptions, currentTask } from "../connection/current-task.ts";
import { Lanes, laneOf } from "../connection/lanes.ts";
import { type Shipped, writePayload } from "../payloads/cargo.ts";
import { Departures } from "../payloads/departures.ts";
import { roles, showPayload } from "../payloads/receive.ts";
import type { ReadJson } from "../values/json.ts";
import {
  anything,
  callback,
  checkOptions,
  flag,
  id,
  listOf,
  name,
  oneOf,
  type Rules,
  tags,
  text,
} from "../values/options.ts";
import { type ContextEntry, type EntryType, type Retention, retentions, toContextEntry } from "./entry.ts";
import type { EntryReader } from "./reader.ts";
import { WriteKey } from "./write-key.ts";

export interface NewEntry {
  /** "note" by default. */
  type?: EntryType | undefined;
  /** Any JSON value, in which there may be files and other bytes. */
  content?: unknown;
  /** A line or two that stand for the content. */
  summary?: string | undefined;
  tags?: readonly string[] | undefined;
  /** The ids of the entries that it builds on. In a handler, by default what it and its awaited children wrote last, or else `task.context`. */
  parents?: readonly string[] | undefined;
  /** By default the task's, or else that of its first parent that has one. */
  project?: string | undefined;
  /** By default "permanent", but a `partial_result` is transient, for a week. */
  retention?: Retention | undefined;
  /** The agents or identities that may see it, besides its author. By default all in the namespace. */
  visibleTo?: readonly string[] | undefined;
  /** An id of your own. The same entry under it again is stored once; another gives `IDEMPOTENCY_CONFLICT`. */
  id?: string | undefined;
  /** In a handler, names it within its task: a retry gets the first attempt's entry, even if it now writes another. */
  key?: string | undefined;
}

export interface WriteOptions extends ActOptions {
  /** Is told if the type looks like a misspelt known one. By default that is a process warning, once for each type. */
  onWarning?: ((message: string) => void) | undefined;
}

type Outgoing = MessageInitShape<typeof NewEntrySchema>;
type Written = { result: WriteResult; call: WriteEntriesResponse };

const entryRules: Rules<NewEntry> = {
  type: name,
  content: anything,
  summary: text,
  tags,
  parents: listOf(id),
  project: name,
  retention: oneOf(retentions.names),
  visibleTo: listOf(name, maxAudience),
  id,
  key: name,
};
const optionRules: Rules<WriteOptions> = { detached: flag, onWarning: callback };

/** Counted for each entry: its id, its numbers and its promise. */
const overheadBytes = 256;
const warned = new Set<string>();

/** Writes that are made in one turn of the event loop go as one call, and become one insert. */
export class EntryWriter {
  readonly #connection: Connection;
  readonly #reader: EntryReader;
  readonly #read: ReadJson;
  readonly #lanes: Lanes<Outgoing, Written>;
  readonly #departures = new Departures();

  constructor(connection: Connection, reader: EntryReader, read: ReadJson) {
    this.#connection = connection;
    this.#reader = reader;
    this.#read = read;
    this.#lanes = new Lanes({
      what: "context entries",
      maxItems: () => maxWrittenEntries,
      send: (principal, entries) => this.#send(principal, entries),
    });
  }

  write(entry: NewEntry, options?: WriteOptions): Promise<ContextEntry> {
    // A write also waits between its requests, and its handler must not be parked there either.
    return this.#write(entry, options).finally(currentTask(this.#connection.namespace)?.beginErrand());
  }

  async #write(entry: NewEntry, options: WriteOptions | undefined): Promise<ContextEntry> {
    checkOptions("context.write", entry, entryRules);
    if (options !== undefined) checkOptions("context.write", options, optionRules);
    checkSummary(entry.summary ?? "");
    const connection = this.#connection;
    const task = options?.detached ? undefined : currentTask(connection.namespace);
    const author = connection.author(options ?? {});
    const content = writePayload(roles.content.what, entry.content, connection.limits, roles.content.malformed);
    // The hub refuses a key that stands beside an id, or outside a handler.
    const key = task && entry.id === undefined ? new WriteKey(entry, task) : undefined;
    const keyed = entry.key !== undefined || task !== undefined;
    const sent = {
      // Anyone can see an id, so that of an entry with an audience must not tell its time.
      id: entry.id ?? (keyed ? "" : entry.visibleTo ? randomUUID() : v7()),
      key: undefined as string | undefined,
      type: entry.type ?? "note",
      content: undefined as PayloadData | undefined,
      summary: entry.summary ?? "",
      tags: distinctIn("tags", entry.tags),
      parentIds: distinctIn("parents", entry.parents ?? task?.lineage.nextParents()),
      project: entry.project,
      retention: retentions.numbersOf(entry.retention)[0],
      visibleTo: entry.visibleTo && { names: distinctIn("names in visibleTo", entry.visibleTo) },
    };
    const leave = ({ payload, digest }: Shipped): Promise<Written> => {
      sent.content = payload;
      sent.key = key ? key.take(digest) : entry.key;
      const names = [
        sent.type,
        sent.summary,
        sent.project,
        sent.key,
        sent.tags,
        sent.parentIds,
        sent.visibleTo?.names,
      ].join();
      return this.#lanes.add(author, sent, overheadBytes + Buffer.byteLength(packPayload(payload)) + 3 * names.length);
    };
    const ready =
      typeof content === "string"
        ? { payload: toPayload(content), digest: content }
        : content.ship(
            connection.blobs,
            task ? { signal: task.signal, patienceMs: Number.POSITIVE_INFINITY } : {},
            // Not all in the namespace may read it, so nobody must find its blobs by hashing a guess.
            sent.visibleTo !== undefined || connection.credentials.token !== undefined,
          );
    const mustWait = ready instanceof Promise || this.#departures.isBusy(laneOf(author));
    let written: Written;
    try {
      written = await (mustWait ? this.#departures.inTurn([laneOf(author)], ready, leave) : leave(ready));
    } catch (error) {
      key?.giveBack(error);
      throw error;
    }
    const { result, call } = written;

    if (result.warning) (options?.onWarning ?? warnOnce)(result.warning);
    const earlier = result.duplicate ? await this.#reader.link(result.id, { principal: author }) : undefined;
    // Writes that were made side by side end in turns of their own, so that a call right after each carries that one.
    if (task) await new Promise(setImmediate);
    task?.lineage.wrote(result.id, earlier?.parents ?? sent.parentIds);
    if (earlier && !earlier.hidden) return earlier;
    const facts = {
      id: result.id,
      type: sent.type,
      summary: sent.summary,
      tags: sent.tags,
      parentIds: sent.parentIds,
      visibleTo: sent.visibleTo,
      author: call.author,
      taskId: task?.taskId ?? "",
      traceId: call.traceId,
      project: result.project,
      retention: result.retention,
      createdAtMs: call.createdAtMs,
      expiresAtMs: result.expiresAtMs,
      erasedAtMs: 0n,
    };
    return toContextEntry(
      facts,
      typeof content === "string" ? this.#read(content) : showPayload(this.#read, roles.content, content.value),
    );
  }

  async erase(entryId: string): Promise<void> {
    id("the entry's id", entryId);
    const principal = this.#connection.author({});
    await this.#connection.unary(ContextService.method.eraseEntry, { id: entryId }, { principal });
  }

  /** Resolves when every entry given so far is stored or has failed. */
  async flushed(): Promise<void> {
    await this.#departures.flushed();
    await this.#lanes.flushed();
  }

  async #send(principal: Principal, entries: Outgoing[]): Promise<(Written | ReachError)[]> {
    const call = await this.#connection.unary(ContextService.method.writeEntries, { entries }, { principal });
    return call.results.map((result) => (result.error ? fromFailure(result.error) : { result, call }));
  }
}

function warnOnce(message: string): void {
  if (warned.has(message)) return;
  warned.add(message);
  process.emitWarning(message, "ReachWarning");
}

import { inlineJsonOf, namesBlobs, quote } from "@agent-reach/protocol";
import { ContextService, type Entry } from "@agent-reach/protocol/context";
import type { Connection, RequestOptions } from "../connection/connection.ts";
import type { TransferOptions } from "../payloads/blobs.ts";
import { receive, roles } from "../payloads/receive.ts";
import type { ReadJson } from "../values/json.ts";
import { checkOptions, flag, id } from "../values/options.ts";
import { type ContextEntry, type HiddenEntry, toContextEntry } from "./entry.ts";

export interface ReadOptions {
  /** With `false`, `content` is left out, which spares its transfer. */
  content?: boolean | undefined;
}

type Link = ContextEntry | HiddenEntry;

/** Reads entries as the current task's agent, or else as the program. */
export class EntryReader {
  readonly #connection: Connection;
  readonly #read: ReadJson;

  constructor(connection: Connection, read: ReadJson) {
    this.#connection = connection;
    this.#read = read;
  }

  async get(entryId: string, options: ReadOptions = {}): Promise<ContextEntry> {
    return (await this.#fetch(requestOf("context.get", entryId, options), {})) as ContextEntry;
  }

  /** As `get`, but one that is hidden is no error. */
  link(entryId: string, options: RequestOptions = {}): Promise<Link> {
    return this.#fetch({ id: entryId, allowHidden: true }, options);
  }

  chain(entryId: string, options: ReadOptions = {}): Promise<Link[]> {
    return this.#walk("context.chain", ContextService.method.getChain, entryId, options);
  }

  descendants(entryId: string, options: ReadOptions = {}): Promise<Link[]> {
    return this.#walk("context.descendants", ContextService.method.getDescendants, entryId, options);
  }

  /** The entries as users are given them. */
  async show(entries: readonly Entry[], options?: TransferOptions): Promise<Link[]> {
    const fetched = new Map<Entry, unknown>();
    const fetch = async (entry: Entry): Promise<void> => {
      const role = { ...roles.content, what: `the content of the entry ${quote(entry.id)}` };
      fetched.set(entry, await receive(this.#connection, this.#read, role, entry.content, options));
    };
    await Promise.all(entries.filter(({ content }) => namesBlobs(content)).map(fetch));
    return entries.map((entry) => {
      if (entry.hidden) return { id: entry.id, parents: entry.parentIds, hidden: true };
      if (fetched.has(entry)) return toContextEntry(entry, fetched.get(entry));
      return toContextEntry(entry, entry.content && this.#read(inlineJsonOf(entry.content)));
    });
  }

  async #fetch(
    request: { id: string; omitContent?: boolean; allowHidden?: boolean },
    options: RequestOptions,
  ): Promise<Link> {
    const principal = this.#connection.reader();
    const { entry } = await this.#connection.unary(ContextService.method.getEntry, request, { principal, ...options });
    return (await this.show([entry as Entry], options))[0] as Link;
  }

  async #walk(
    owner: string,
    method: typeof ContextService.method.getChain | typeof ContextService.method.getDescendants,
    entryId: string,
    options: ReadOptions,
  ): Promise<Link[]> {
    const request = requestOf(owner, entryId, options);
    const principal = this.#connection.reader();
    let entries: Entry[] = [];
    const open = (): typeof request => {
      // After a break the stream starts over.
      entries = [];
      return request;
    };
    for await (const frame of this.#connection.stream(method, open, { principal })) {
      for (const entry of frame.entries) entries.push(entry);
    }
    return this.show(entries);
  }
}

function requestOf(owner: string, entryId: string, options: ReadOptions): { id: string; omitContent: boolean } {
  id("the entry's id", entryId);
  checkOptions(owner, options, { content: flag });
  return { id: entryId, omitContent: options.content === false };
}

import { type BlobRef, inlineJsonOf, type PayloadData, saltBytes } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import { ContextService, type Entry } from "@agent-reach/protocol/context";
import { fetchPayload, roles, showPayload } from "../payloads/receive.ts";
import { checkOptions, flag, id, type Rules } from "../values/options.ts";
import { type ContextEntry, type HiddenEntry, toContextEntry } from "./entry.ts";
import type { ContextParts } from "./parts.ts";
import type { ReadOptions } from "./reader.ts";

export interface WalkOptions extends ReadOptions {
  /** In place of its ancestors, all that builds on the entry. */
  down?: boolean | undefined;
}

/** A content whose large parts stay in the hub until they are asked for. */
export interface UnreadContent {
  /** The size of its JSON text. */
  bytes: number;
  /** Its files and other bytes. The text has `null` at each one's JSON Pointer, and `get` fetches them. */
  files: { pointer: string; name: string | undefined; mediaType: string | undefined; size: number }[];
  /** Its JSON text, as it was written. */
  json(): Promise<string>;
  /** The start of that, for which at most 512 KiB are fetched. */
  start(): Promise<string>;
}

/** It has no `content` if that was left out. */
export type WalkedEntry = ContextEntry & { content: UnreadContent | undefined };

export interface Walking {
  /** The entry and all its ancestors, each once, oldest first, for a lineage whose contents need not fit in memory. */
  walk(id: string, options?: WalkOptions): AsyncGenerator<WalkedEntry | HiddenEntry, void>;
}

const rules: Rules<WalkOptions> = { down: flag, content: flag };

export function walking(parts: ContextParts): Walking {
  const { connection } = parts;
  const show = (entry: Entry): WalkedEntry | HiddenEntry =>
    entry.hidden
      ? { id: entry.id, parents: entry.parentIds, hidden: true }
      : (toContextEntry(entry, entry.content && unread(parts, entry.content)) as WalkedEntry);
  return {
    async *walk(entryId, options = {}) {
      id("the entry's id", entryId);
      checkOptions("context.walk", options, rules);
      const request = { id: entryId, omitContent: options.content === false };
      const calls = { principal: connection.reader() };
      if (options.down) {
        yield show(
          (await connection.unary(ContextService.method.getEntry, { ...request, allowHidden: true }, calls))
            .entry as Entry,
        );
      }
      // After a break the stream starts over.
      const given = new Set<string>();
      for await (const { entries } of connection.stream(
        options.down ? ContextService.method.getDescendants : ContextService.method.getChain,
        () => request,
        calls,
      )) {
        for (const entry of entries) {
          if (given.has(entry.id)) continue;
          given.add(entry.id);
          yield show(entry);
        }
      }
    },
  };
}

function unread({ connection, read }: ContextParts, { body, attachments = [] }: PayloadData): UnreadContent {
  const files = attachments.map(({ pointer, name, mediaType, blob }) => {
    return { pointer, name: name || undefined, mediaType: mediaType || undefined, size: (blob as BlobRef).size };
  });
  if (body.case !== "blob") {
    const json = async (): Promise<string> => inlineJsonOf({ body });
    return { bytes: Buffer.byteLength(inlineJsonOf({ body })), files, json, start: json };
  }
  const { prefix = "", suffix = "" } = body.value;
  const blob = body.value.blob as BlobRef;
  return {
    bytes: Buffer.byteLength(prefix + suffix) + blob.size,
    files,
    async json() {
      const fetched = await fetchPayload(connection.blobs, roles.content, { body }, {});
      // Only for its refusal of what is not JSON.
      showPayload(read, roles.content, fetched);
      return fetched.text;
    },
    async start() {
      const { data } = await connection.unary(BlobService.method.readChunk, { blobId: blob.id });
      // As a stream, a character that is cut is held back.
      return prefix + new TextDecoder().decode(data.subarray(blob.unsaltedId ? saltBytes : 0), { stream: true });
    },
  };
}

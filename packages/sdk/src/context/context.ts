import { type Assembling, assembling } from "./assembly.ts";
import type { ContextEntry, HiddenEntry } from "./entry.ts";
import type { ContextParts } from "./parts.ts";
import type { ReadOptions } from "./reader.ts";
import { type Searching, searching } from "./search.ts";
import { type Transferring, transferring } from "./transfer.ts";
import { type Walking, walking } from "./walk.ts";
import type { EntryWriter, NewEntry, WriteOptions } from "./writer.ts";

/** The notebook that agents share. Inside a handler it is read and written as that task's agent. */
export interface Context extends Assembling, Searching, Transferring, Walking {
  /** Stores an entry, which never changes. A handler that runs again and writes the same gets the same entry. */
  write(entry: NewEntry, options?: WriteOptions): Promise<ContextEntry>;
  /** It fails with `PERMISSION_DENIED` if the entry is hidden from the reader. */
  get(id: string, options?: ReadOptions): Promise<ContextEntry>;
  /** The entry and all its ancestors, each once, oldest first. */
  chain(id: string, options?: ReadOptions): Promise<(ContextEntry | HiddenEntry)[]>;
  /** All that builds on the entry, at any remove, each once, oldest first. */
  descendants(id: string, options?: ReadOptions): Promise<(ContextEntry | HiddenEntry)[]>;
  /** Removes the entry's content, summary and tags for good. It keeps its place in every chain. */
  erase(id: string): Promise<void>;
}

export function contextOf(parts: ContextParts, writer: EntryWriter): Context {
  const { reader } = parts;
  return {
    ...assembling(parts),
    ...searching(parts),
    ...transferring(parts),
    ...walking(parts),
    write: (entry, options) => writer.write(entry, options),
    get: (id, options) => reader.get(id, options),
    chain: (id, options) => reader.chain(id, options),
    descendants: (id, options) => reader.descendants(id, options),
    erase: (id) => writer.erase(id),
  };
}

import * as wire from "@agent-reach/protocol/context";
import { EnumNames } from "../values/enums.ts";
import { dateIfSet, dateOf } from "../values/time.ts";

export type EntryType =
  "task_goal" | "partial_result" | "final_result" | "user_feedback" | "decision" | "artifact" | "note" | (string & {});

/** For a day, until its project is closed, or for ever; and in any case while an entry or a live task refers to it. */
export type Retention = "transient" | "project" | "permanent";

export interface ContextEntry {
  id: string;
  type: EntryType;
  /** `null` once it is erased. */
  content: unknown;
  summary: string;
  tags: string[];
  parents: string[];
  /** The agent whose handler wrote it, or else the writer's `identity`. */
  author: string;
  /** Set, like `traceId`, if a handler wrote it. */
  taskId?: string | undefined;
  traceId?: string | undefined;
  project?: string | undefined;
  retention: Retention;
  /** Absent if its whole namespace may see it. */
  visibleTo?: string[] | undefined;
  createdAt: Date;
  /** Set if it is transient. */
  expiresAt?: Date | undefined;
  erasedAt?: Date | undefined;
  hidden?: undefined;
}

/** The place in a lineage of an entry whose `visibleTo` leaves the reader out. */
export type HiddenEntry = { id: string; parents: string[]; hidden: true } & {
  [Field in Exclude<keyof ContextEntry, "id" | "parents" | "hidden">]?: undefined;
};

export const retentions = new EnumNames<Retention>(wire.Retention);

export type EntryFacts = Omit<wire.Entry, "$typeName" | "content" | "hidden" | "visibleTo"> & {
  visibleTo?: { names: string[] } | undefined;
};

export function toContextEntry(entry: EntryFacts, content: unknown): ContextEntry {
  return {
    id: entry.id,
    type: entry.type,
    content,
    summary: entry.summary,
    tags: entry.tags,
    parents: entry.parentIds,
    author: entry.author,
    taskId: entry.taskId || undefined,
    traceId: entry.traceId || undefined,
    project: entry.project || undefined,
    retention: retentions.nameOf(entry.retention),
    visibleTo: entry.visibleTo?.names,
    createdAt: dateOf(entry.createdAtMs),
    expiresAt: dateIfSet(entry.expiresAtMs),
    erasedAt: dateIfSet(entry.erasedAtMs),
  };
}

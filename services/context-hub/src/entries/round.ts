import { isDeepStrictEqual } from "node:util";
import { lacking, mayInProject, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { Retention } from "@agent-reach/protocol/context";
import { sql } from "kysely";
import { findBlobs, refusalOf } from "../blobs/read.ts";
import type { Hub } from "../hub.ts";
import { closedAmong, projectClosed } from "../projects/closed.ts";
import { blobsIn, sameContent } from "./content.ts";
import { insertEntries, type NewRow } from "./insert.ts";
import { readerOf } from "./lineage.ts";
import { findEntries, findEntry, noSuchEntry } from "./read.ts";
import type { EntryRow } from "./row.ts";
import { inScope, isOfTask, type Reader } from "./scope.ts";
import { canSee, hiddenFrom } from "./visibility.ts";

export type Verdict = NewRow | { repeat: NewRow } | ReachError;

/** What a write needs to know of an entry that it names. */
type Known = Pick<EntryRow, "id" | "tree" | "project" | "retention" | "author" | "visible_to">;
const knownColumns = sql`id, tree, project, retention, author, visible_to`;

export interface Write {
  row: NewRow;
  keyed: boolean;
  /** The project that was asked for, or the task's. If empty, a parent's is taken. */
  project: string;
}

/** The fields in which a repeat must agree with what is stored, by the names that users know. */
const compared = {
  type: "type",
  summary: "summary",
  tags: "tags",
  parent_ids: "parents",
  retention: "retention",
  visible_to: "visibleTo",
} as const;

/** One try at a call's entries, against what was stored as it began. */
export class Round {
  readonly #hub: Hub;
  readonly #writer: Reader;
  readonly #stored: ReadonlyMap<string, Known>;
  readonly #closed: ReadonlySet<string>;
  readonly #blobSizes: ReadonlyMap<string, number>;
  readonly #accepted = new Map<string, NewRow>();
  readonly #removableParents = new Set<string>();

  static async begin(hub: Hub, writer: Principal, all: (Write | ReachError)[], expectRepeats: boolean): Promise<Round> {
    const writes = all.filter((write): write is Write => !(write instanceof ReachError));
    const named = new Set<string>();
    const own = new Set<string>();
    const blobIds: string[] = [];
    for (const { row } of writes) {
      if (row.reference) blobIds.push(...blobsIn(row).map(({ id }) => id));
      for (const parent of row.parent_ids) if (!own.has(parent)) named.add(parent);
      own.add(row.id);
    }
    const ids = [...named, ...(expectRepeats ? own : [])];
    const stored = await findEntries<Known>(hub.db, writer.namespace, ids, knownColumns);
    const bound = writes.some(({ row }) => row.retention === Retention.PROJECT);
    const projects = bound ? [...writes, ...stored].map(({ project }) => project) : [];
    const closed = await closedAmong(hub.db, writer.namespace, projects);
    const blobSizes = await findBlobs(hub.db, writer.namespace, blobIds);
    return new Round(hub, await readerOf(hub.db, writer, stored), stored, closed, blobSizes);
  }

  constructor(
    hub: Hub,
    writer: Reader,
    stored: Known[],
    closed: ReadonlySet<string>,
    blobSizes: ReadonlyMap<string, number>,
  ) {
    this.#hub = hub;
    this.#writer = writer;
    this.#stored = new Map(stored.map((entry) => [entry.id, entry]));
    this.#closed = closed;
    this.#blobSizes = blobSizes;
  }

  judge(write: Write): Verdict | Promise<Verdict> {
    const { row } = write;
    row.project = write.project;
    if (this.#find(row.id)) return write.keyed ? { repeat: row } : this.#judgeRepeat(write);
    const refusal = row.reference && refusalOf(this.#writer.namespace, blobsIn(row), this.#blobSizes);
    if (refusal) return refusal;
    for (const id of row.parent_ids) {
      const parent = this.#find(id);
      if (!parent) return noSuchEntry(this.#writer.namespace, id, "parent entry");
      const seen = canSee(this.#writer, parent);
      if (!seen && this.#writer.grant && !isOfTask(this.#writer, parent))
        return hiddenFrom(this.#writer, id, "parent entry");
      // The mesh chooses a handler's parents, and that must not put its entry where it may not write.
      const joins = seen && (!this.#writer.attempt || this.#mayWrite(parent.project));
      if (row.project === "" && joins) row.project = parent.project;
    }
    if (!this.#mayWrite(row.project)) return this.#refusalIn(row.project);
    if (row.retention === Retention.PROJECT) {
      const advice = 'give the entry or its task a "project", or choose another retention';
      if (row.project === "")
        return new ReachError("INVALID_ARGUMENT", `retention "project" needs a project; ${advice}`);
      if (this.#closed.has(row.project)) return projectClosed(row.project);
    }
    for (const id of row.parent_ids) {
      const parent = this.#stored.get(id);
      if (parent && parent.retention !== Retention.PERMANENT) this.#removableParents.add(id);
    }
    this.#accepted.set(row.id, row);
    return row;
  }

  /** Gives the time at which the accepted entries were stored, or nothing if the round must be made again. */
  async commit(): Promise<number | undefined> {
    if (this.#accepted.size === 0) return Date.now();
    const { db } = this.#hub;
    return insertEntries(db, this.#writer.namespace, [...this.#accepted.values()], [...this.#removableParents]);
  }

  /** With no project, a handler's entry is its tree's own. */
  #mayWrite(project: string): boolean {
    return (project === "" && this.#writer.attempt !== undefined) || mayInProject(this.#writer, "write", project);
  }

  #refusalIn(project: string): ReachError {
    const { identity } = this.#writer;
    if (project !== "") return lacking(identity, "write", `context:${project}`);
    const { reason, message } = lacking(identity, "write", "context");
    return new ReachError(reason, `${message}, or give the entry a project that this token may write`);
  }

  #find(id: string): Known | undefined {
    return this.#stored.get(id) ?? this.#accepted.get(id);
  }

  async #judgeRepeat({ row, project }: Write): Promise<Verdict> {
    const { namespace, identity } = this.#writer;
    const first = this.#accepted.get(row.id) ?? (await findEntry(this.#hub.db, namespace, row.id, false));
    const seen = canSee(this.#writer, first);
    // To say how it differs would let anyone test guesses at a hidden entry, a field at a time.
    const conflict = (field: string): ReachError =>
      new ReachError(
        "IDEMPOTENCY_CONFLICT",
        `the entry ${quote(row.id)} is already stored${seen ? `, and differs in its ${field}` : ""}; ` +
          "entries never change, so use a new id",
      );
    // An anonymous author cannot read its entry, but must be able to send it again.
    // So must a token that only writes.
    const own =
      first.author === identity && (inScope(this.#writer, first) || mayInProject(this.#writer, "write", first.project));
    if (!seen && !own) return conflict("author");
    if (project !== "" && project !== first.project) return conflict("project");
    if (!sameContent({ content: "null", ...first }, row)) return conflict("content");
    for (const field of Object.keys(compared) as (keyof typeof compared)[]) {
      if (!isDeepStrictEqual(first[field], row[field])) return conflict(compared[field]);
    }
    return { repeat: row };
  }
}

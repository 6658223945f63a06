import type { AuditKind, AuditOutcome } from "@agent-reach/protocol";

/** All that is given must match. */
export interface AuditFilter {
  /** Both inclusive. */
  since?: Date | undefined;
  until?: Date | undefined;
  /** Who asked: the line's `identity`. */
  caller?: string | undefined;
  tokenId?: string | undefined;
  /** A name, or a pattern such as `order.*`. */
  capability?: string | undefined;
  /** The name of an RPC, such as `CreateToken`. */
  act?: string | undefined;
  kind?: AuditKind | readonly AuditKind[] | undefined;
  outcome?: AuditOutcome | readonly AuditOutcome[] | undefined;
  /** A trace's id, or that of any task in it. */
  trace?: string | undefined;
  /** At most this many lines. By default all. */
  limit?: number | undefined;
}

/** A task, a refusal or an administrative act. Marked values are `"[redacted]"` in all of it. */
export interface AuditLine {
  /** When it was asked for. */
  at: Date;
  kind: AuditKind;
  /** Absent for a client that was not authenticated. */
  identity?: string | undefined;
  tokenId?: string | undefined;
  act?: string | undefined;
  capability?: string | undefined;
  outcome: AuditOutcome;
  /** Of its error. */
  reason?: string | undefined;
  message?: string | undefined;
  arguments?: unknown;
  result?: unknown;
  attempts?: number | undefined;
  /** From the request to its ending, waits included. */
  latencyMs?: number | undefined;
  traceId?: string | undefined;
  /** For a task, the task's id. */
  id: string;
  /** The task whose handler asked, and who asked for the first task of its chain. */
  parentId?: string | undefined;
  requester?: string | undefined;
  agent?: string | undefined;
  /** The client's, where the line is of one RPC. */
  address?: string | undefined;
  /** How many it stands for. Above 1 in a flood, from `at` to `lastAt`. */
  count: number;
  lastAt?: Date | undefined;
}

/** Here `limit` is the size of the page: 50 by default, and at most 1,000. */
export interface AuditPageOptions extends AuditFilter {
  /** The `next` of the page before. */
  page?: string | undefined;
}

export interface AuditPage {
  /** Newest first. */
  lines: AuditLine[];
  /** Absent on the last page. */
  next?: string | undefined;
}

/** A caller's passing its own learned rate for a capability. */
export interface Surge {
  caller: string;
  capability: string;
  /** When it was noticed. */
  at: Date;
  /** In one window: the calls that it had made by then, and those that it usually makes. */
  calls: number;
  usualCalls: number;
  windowMs: number;
}

export interface Audit {
  /** The lines of the audit log, newest first. They are fetched a page at a time, as the loop asks for them. */
  audit(filter?: AuditFilter): AsyncGenerator<AuditLine, void>;

  /** The callers whose tasks wait because of a surge, oldest first. */
  heldCallers(): Promise<Surge[]>;

  /** Lets a held caller's tasks go on, and has the mesh learn its rate afresh. It gives the surges that it ended. */
  releaseCaller(caller: string, options?: { capability?: string | undefined }): Promise<Surge[]>;
}

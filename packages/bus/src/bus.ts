import type { Examinable } from "@agent-reach/protocol";

/**
 * The bus port: inboxes for replicas, and logs that can be read again for a while.
 * It carries news and is never the truth: a message may be lost, late or doubled, and whoever waits for one must
 * also look in the store. Bodies, namespaces and topics may be any text.
 * A failure is a `ReachError` with the reason `UNAVAILABLE`, within the request timeout.
 */
export interface Bus extends Examinable {
  /** Starts the inbox of a replica, whose id is of letters, digits, "_" and "-". Each body sent later arrives in order. */
  openInbox(replica: string, receive: (body: string) => void): Promise<Inbox>;
  /** Sends a body of up to `maxBodyBytes` to one replica. */
  send(replica: string, body: string): Promise<void>;
  /** Sends a body to every replica, the sender too. Broadcasts keep their order, but may overtake a `send`. */
  broadcast(body: string): Promise<void>;

  /** Appends a body of up to `maxBodyBytes` to a log, and gives its position. Calls keep their order. */
  append(log: LogName, body: string): Promise<number>;
  /** The log's first entries after a position (0 for all), up to `limit` and about `maxBodyBytes` together. */
  readLog(log: LogName, after: number, limit: number): Promise<LogEntry[]>;
  /** A position after which the log has dropped nothing. Whoever reads from an earlier one may miss entries. */
  startOfLog(log: LogName): Promise<number>;
  /** A position that no entry of the log has passed, and that every later one will. */
  endOfLog(log: LogName): Promise<number>;
  /**
   * Passes on each body appended after this resolves, at best effort: `readLog` has what it misses.
   * A body can be read by the time it is passed on. It costs the server no consumer.
   * Resolves to the function that stops it.
   */
  follow(log: LogName, receive: (body: string) => void): Promise<() => void>;

  /** Whether the bus can be reached just now. */
  ready(): boolean;
  close(): Promise<void>;
}

export const maxBodyBytes = 768 * 1024;

export interface Inbox {
  close(): Promise<void>;
}

export interface LogName {
  /** Each kind has storage of its own, so that a flood of one cannot push out the other. */
  kind: "progress" | "notices";
  namespace: string;
  topic: string;
}

export interface LogEntry {
  /** A safe integer that rises within a log, not always by one, and goes on rising after its storage was lost. */
  position: number;
  body: string;
}

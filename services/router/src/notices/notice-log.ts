import type { LogEntry, LogName } from "@agent-reach/bus";
import { quote, ReachError, type TraceContext } from "@agent-reach/protocol";
import { checkFormat } from "../format.ts";

/** One log holds all the topics of a namespace, which gives wildcard subscribers one order and one cursor. */
export function logOf(namespace: string): LogName {
  return { kind: "notices", namespace, topic: "" };
}

export interface NoticeData {
  id: string;
  topic: string;
  json: string;
  publisher: string;
  atMs: number;
  taskId?: string | undefined;
  traceId?: string | undefined;
  traceContext?: TraceContext | undefined;
}

/** A place in the log: an entry's position, and an index among that entry's notices. */
export interface Place {
  position: number;
  index: number;
}

export type PlacedNotice = NoticeData & Place;

/** The first place past a whole entry. */
export function placeAfter(position: number): Place {
  return { position: position + 1, index: 0 };
}

export function isBefore(a: Place, b: Place): boolean {
  return a.position < b.position || (a.position === b.position && a.index < b.index);
}

/** A cursor is the place of the next notice to read. */
export function toCursor({ position, index }: Place): string {
  return `${position}.${index}`;
}

export function fromCursor(cursor: string): Place {
  const parts = /^([1-9]\d{0,15})\.(\d{1,6})$/.exec(cursor);
  if (parts) return { position: Number(parts[1]), index: Number(parts[2]) };
  throw new ReachError("INVALID_ARGUMENT", `${quote(cursor)} is not a cursor; give one that a router sent, or none`);
}

/** Of log entries, and of the records under `notices:` in the store. */
export const formatVersion = 1;

export function parseVersioned<T>(what: string, text: string): T {
  const value = JSON.parse(text);
  checkFormat(what, value.v, formatVersion);
  return value;
}

/** No less than a notice takes in an entry or a frame: escaping can double a name, and the rest is ids. */
export function bytesOf({ json, topic, publisher, traceContext }: NoticeData): number {
  const spanBytes = traceContext ? 128 + 2 * (traceContext.tracestate?.length ?? 0) : 0;
  return Buffer.byteLength(json) + 3 * (topic.length + publisher.length) + spanBytes + 320;
}

interface Heading {
  notices: (Omit<NoticeData, "json"> & { length: number })[];
}

/** A line of JSON, then the payloads end to end. Escaped, a payload at its limit might not fit in a message. */
export function encodeEntry(notices: NoticeData[]): string {
  const heading: Heading = { notices: notices.map(({ json, ...rest }) => ({ ...rest, length: json.length })) };
  return `${JSON.stringify({ v: formatVersion, ...heading })}\n${notices.map(({ json }) => json).join("")}`;
}

export function decodeEntry({ position, body }: LogEntry): PlacedNotice[] {
  let offset = body.indexOf("\n") + 1;
  return parseVersioned<Heading>("a batch of notices", body.slice(0, offset)).notices.map(
    ({ length, ...rest }, index) => {
      offset += length;
      return { ...rest, json: body.slice(offset - length, offset), position, index };
    },
  );
}

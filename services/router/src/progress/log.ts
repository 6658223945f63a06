// How a task's progress and deltas lie in the bus's log.

import { type LogName, maxBodyBytes } from "@agent-reach/bus";
import { splitBatch } from "@agent-reach/protocol";
import { checkFormat } from "../format.ts";
import type { TaskRecord } from "../task/record.ts";

export interface LoggedEvent {
  /** From 1 within its attempt. */
  number: number;
  type: "progress" | "delta";
  json: string;
}

/** An event that is sent to a watcher's replica ahead of the log. */
export interface RelayedEvent extends Pick<TaskRecord, "id" | "createdAt"> {
  attempt: number;
  event: LoggedEvent;
}

interface Header {
  v: number;
  attempt: number;
  /** When the router got them. */
  at: number;
  events: [number: number, type: LoggedEvent["type"], length: number][];
}

const format = 1;
const headerBytesOfEvent = 32;

/** An id can be used again once its task is in history, and the new task must not be given the earlier one's events. */
export function logOf(namespace: string, { id, createdAt }: TaskRecord): LogName {
  return { kind: "progress", namespace, topic: `${id}-${createdAt}` };
}

/** Each body is a line of JSON and then the events' texts as they are, since escaping could double their size. */
export function encodeEvents(attempt: number, events: LoggedEvent[], at: number): string[] {
  const batches = splitBatch(events, ({ json }) => Buffer.byteLength(json) + headerBytesOfEvent, maxBodyBytes - 1024);
  return [...batches].map((batch) => {
    const header: Header = {
      v: format,
      attempt,
      at,
      events: batch.map(({ number, type, json }) => [number, type, json.length]),
    };
    return `${JSON.stringify(header)}\n${batch.map(({ json }) => json).join("")}`;
  });
}

const headerEnds = new RegExp(String.raw`^\{"v":${format},"attempt":(\d+),.*\[(\d+),"\w+",\d+\]\]\}\n`);

/** Which event a body ends with, without decoding it. Undefined for one that `encodeEvents` did not write. */
export function lastEventIn(body: string): { attempt: number; number: number } | undefined {
  const found = headerEnds.exec(body);
  return found ? { attempt: Number(found[1]), number: Number(found[2]) } : undefined;
}

export function decodeEvents(body: string): { attempt: number; at: number; events: LoggedEvent[] } {
  let end = body.indexOf("\n") + 1;
  const { v, attempt, at, events } = JSON.parse(body.slice(0, end)) as Header;
  checkFormat("a task's event", v, format);
  return {
    attempt,
    at,
    events: events.map(([number, type, length]) => {
      end += length;
      return { number, type, json: body.slice(end - length, end) };
    }),
  };
}

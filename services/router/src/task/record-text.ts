// A record as the store and history keep it. What its key or its id implies is left out, since every queued task pays for it.
import { checkFormat } from "../format.ts";
import { recordFormat, type TaskRecord } from "./record.ts";
import { isUsualRoot, usualTraceOf } from "./trace-id.ts";

/**
 * What an archived task leaves behind for a while, so that its submit, sent again, makes no second task. Redis would try
 * to compress a longer one at each rewrite of its file.
 */
export const stub = JSON.stringify({ v: recordFormat });

/**
 * A payload up to this long is stored with the record, and so written again with each change of it. That costs less than
 * a key of its own. The length is part of the format.
 */
export const maxEnclosedLength = 1024;

/** The JSON alone. Most of its fields are undefined, and leaving those out first is quicker than having each passed over. */
export function formatRecord(record: TaskRecord): string {
  const used: Record<string, unknown> = {};
  for (const field in record) {
    const value = record[field as keyof TaskRecord];
    if (value !== undefined && !isImplied(record, field)) used[field] = value;
  }
  return JSON.stringify(used);
}

function isImplied(record: TaskRecord, field: string): boolean {
  if (field === "traceId") return isUsualRoot(record.id, record.traceId);
  if (field === "attempts") return record.attempts.length === 0;
  if (field === "state") return record.state === "queued";
  return field === "id" || field === "input" || field === "output";
}

/** What the store holds: the JSON, which has no line break, then one, then the payloads that are small. */
export function withPayloads(json: string, { input, output }: TaskRecord): string {
  return input === undefined && output === undefined ? json : `${json}\n${input ?? ""}${output ?? ""}`;
}

export function parseRecord(id: string, text: string): TaskRecord {
  const payloadsAt = text.indexOf("\n") + 1;
  const record = JSON.parse(payloadsAt > 0 ? text.slice(0, payloadsAt) : text) as TaskRecord;
  checkFormat(`task ${id}`, record.v, recordFormat);
  if (payloadsAt > 0) {
    const { inputLength, outputLength = Number.POSITIVE_INFINITY } = record;
    if (inputLength <= maxEnclosedLength) record.input = text.slice(payloadsAt, payloadsAt + inputLength);
    if (outputLength <= maxEnclosedLength) record.output = text.slice(text.length - outputLength);
  }
  record.id = id;
  record.traceId ??= usualTraceOf(id);
  record.attempts ??= [];
  record.state ??= "queued";
  return record;
}

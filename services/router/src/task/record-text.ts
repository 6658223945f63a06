// A record as the store and history keep it. What its key or its id implies is left out, since every queued task pays for it.
import { checkFormat } from "../format.ts";
import { recordFormat, type TaskRecord } from "./record.ts";
import { isUsualRoot, usualTraceOf } from "./trace-id.ts";

/** What an archived task leaves behind for a while, so that its submit, sent again, makes no second task. */
export const stub = JSON.stringify({ v: recordFormat, archived: true });

/** Most of its fields are undefined, and leaving those out first is quicker than having each passed over. */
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
  return field === "id";
}

export function parseRecord(id: string, text: string): TaskRecord {
  const record = JSON.parse(text) as TaskRecord;
  checkFormat(`task ${id}`, record.v, recordFormat);
  record.id = id;
  record.traceId ??= usualTraceOf(id);
  record.attempts ??= [];
  record.state ??= "queued";
  return record;
}

import { builtIn, frameBytes, matches, quote, ReachError, splitBatch } from "@agent-reach/protocol";
import {
  type AuditFilter,
  AuditFilterSchema,
  type AuditLine,
  AuditStoreService,
  type ListAuditLinesRequest,
} from "@agent-reach/protocol/audit";
import { create } from "@bufbuild/protobuf";
import type { Asker } from "../history/askers.ts";
import { allStates, type Clues } from "../history/leads.ts";
import type { Found } from "../history/lookup.ts";
import { compare, type Place, scanStore } from "../history/scan.ts";
import { pageLimitOf } from "../page-limit.ts";
import type { Space } from "../space.ts";
import { isFinal, type Task } from "../task/record.ts";
import { parseRecord } from "../task/record-text.ts";
import { admitsTasks, checkedFilter, matchesTask } from "./filter.ts";
import { RelatedSecrets } from "./related-secrets.ts";
import { taskLine } from "./task-line.ts";

/** A line, or a task that one is made of. A task from the store comes without its payloads. */
type Entry = Place & ({ line: AuditLine } | { line?: undefined; found: Found });

/** Matches from one source, which has no others down to `horizon`, or at all if that is undefined. */
interface Part {
  entries: Entry[];
  horizon: Place | undefined;
}

/** Lines that are made together, which bounds the related tasks in memory. */
const madeAtOnce = 50;
const lineBytes = 2048;

/** One page of the tasks in the store, the tasks in history and the stored lines, merged. */
export async function listLines(
  space: Space,
  request: ListAuditLinesRequest,
): Promise<{ lines: AuditLine[]; nextPageToken: string }> {
  const limit = pageLimitOf(request.limit);
  const filter = await checkedFilter(space.lookup, request.filter ?? create(AuditFilterSchema));
  const until = filter.untilAtMs === undefined ? undefined : { createdAt: Number(filter.untilAtMs) + 1, id: "" };
  const after = request.pageToken ? parseToken(request.pageToken) : until;
  if (!request.pageToken) await space.scope.audit.settle();
  // The store first: a task that moves in between is then found in history.
  const parts = [await searchStore(space, filter, after, limit), await searchHub(space, filter, after, limit)];
  const [horizon] = parts.flatMap((part) => part.horizon ?? []).sort(compare);
  const entries = [...new Map(parts.flatMap((part) => part.entries).map((entry) => [tokenOf(entry), entry])).values()]
    .filter((entry) => !horizon || compare(entry, horizon) <= 0)
    .sort(compare);
  const lines = await linesOf(space, entries.slice(0, limit));
  const last = lines.length < entries.length ? entries[lines.length - 1] : horizon;
  return { lines, nextPageToken: last ? tokenOf(last) : "" };
}

/** An id alone is not enough: a caller chooses its task's, and may choose one that was used before. */
function tokenOf({ createdAt, id }: Place): string {
  return `${createdAt}.${id}`;
}

function parseToken(token: string): Place {
  const [, createdAt, id = ""] = /^(\d{1,15})\.([\w-]{0,64})$/.exec(token) ?? [];
  if (createdAt) return { createdAt: Number(createdAt), id };
  throw new ReachError("INVALID_ARGUMENT", `the page ${quote(token)} is not one that the audit log gave`);
}

async function searchStore(
  { reader }: Space,
  filter: AuditFilter,
  after: Place | undefined,
  limit: number,
): Promise<Part> {
  if (!admitsTasks(filter)) return { entries: [], horizon: undefined };
  const fits = ({ record }: Task): boolean => matchesTask(record, filter);
  const { tasks, horizon } = await scanStore(reader, { clues: cluesOf(filter), fits, after, limit });
  return {
    entries: tasks.map((task) => entryOf({ task, output: undefined })),
    horizon: horizon && horizon.createdAt >= (filter.sinceAtMs ?? 0) ? horizon : undefined,
  };
}

function cluesOf({ identity, capability, outcomes, traceId }: AuditFilter): Clues {
  const states = allStates.filter(
    (state) => outcomes.length === 0 || outcomes.includes(isFinal(state) ? state : "unfinished"),
  );
  const asked = (asker: Asker): boolean =>
    asker.capability !== builtIn.step &&
    asker.capability !== builtIn.sleep &&
    (!identity || identity === asker.identity) &&
    (!capability || matches(capability, asker.capability));
  return { states, traceId, asked };
}

async function searchHub(
  { scope }: Space,
  filter: AuditFilter,
  after: Place | undefined,
  limit: number,
): Promise<Part> {
  const request = { filter, limit, after: after && { atMs: BigInt(after.createdAt), id: after.id } };
  const method = AuditStoreService.method.searchAudit;
  const { lines, tasks, horizon } = await scope.hub.unary(method, request, scope.callOptions);
  const archived = tasks.map(({ id, record, inputJson, outputJson }) =>
    entryOf({
      task: { record: parseRecord(id, record), version: 0, input: inputJson },
      output: outputJson || undefined,
    }),
  );
  return {
    entries: [...archived, ...lines.map((line) => ({ createdAt: Number(line.atMs), id: line.id, line }))],
    horizon: horizon && { createdAt: Number(horizon.atMs), id: horizon.id },
  };
}

function entryOf(found: Found): Entry {
  return { createdAt: found.task.record.createdAt, id: found.task.record.id, found };
}

/** As many of them as fit in a message, and at least one. */
async function linesOf({ lookup }: Space, entries: Entry[]): Promise<AuditLine[]> {
  const payloadsOf = (entry: Entry): number =>
    entry.line ? 0 : entry.found.task.record.inputLength + (entry.found.task.record.outputLength ?? 0);
  const lines: AuditLine[] = [];
  let bytes = 0;
  for (const some of splitBatch(entries, payloadsOf, frameBytes, madeAtOnce)) {
    const related = new RelatedSecrets(lookup);
    const making = some.map(async (entry) => {
      if (entry.line) return entry.line;
      const isWhole = entry.found.task.input !== undefined;
      const found = isWhole ? entry.found : await lookup.find(entry.id, { input: true, output: true });
      return taskLine(found, await related.of(found.task.record));
    });
    for (const line of await Promise.all(making)) {
      bytes += lineBytes + Buffer.byteLength(line.argumentsJson + line.resultJson + line.message);
      if (lines.length > 0 && bytes > 3 * frameBytes) return lines;
      lines.push(line);
    }
  }
  return lines;
}

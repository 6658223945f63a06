import { ReachError, type Reason } from "@agent-reach/protocol";
import * as wire from "@agent-reach/protocol/operator";
import type { Connection } from "../connection/connection.ts";
import { fullPage } from "../connection/pages.ts";
import { checkOptions, date, flag, id, integer, labels, listOf, name, type Rules, text } from "../values/options.ts";
import { dateOf } from "../values/time.ts";
import type {
  DeadLetter,
  DeadLetterFilter,
  DeadLetterPage,
  DeadLetterSelection,
  ListDeadLettersOptions,
} from "./dead-letters.ts";

type Selection = DeadLetterFilter & { ids?: readonly string[]; all?: boolean };

/** The most that one request may replay or drop. */
const maxAtOnce = 100;
const maxPage = 1000;
const filterRules: Rules<DeadLetterFilter> = {
  capability: name,
  reason: name,
  agent: name,
  labels,
  since: date,
  until: date,
};

export async function listLetters(connection: Connection, options: ListDeadLettersOptions): Promise<DeadLetterPage> {
  checkOptions("deadLetters.list", options, { ...filterRules, limit: integer(1, maxPage), page: text });
  return readPages(connection, options);
}

export async function getLetter(connection: Connection, taskId: string): Promise<DeadLetter> {
  id("the task's id", taskId);
  return toLetter(
    (await connection.unary(wire.OperatorService.method.getDeadLetter, { taskId })).letter as wire.DeadLetter,
  );
}

/** The letters as they are now, in the order in which their tasks were made or, within a millisecond, ended. */
export async function selectLetters(
  connection: Connection,
  owner: string,
  selection: DeadLetterSelection,
): Promise<DeadLetter[]> {
  checkOptions<Selection>(owner, selection, { ...filterRules, ids: listOf(id), all: flag });
  const { ids, all, ...filter }: Selection = selection;
  const narrows = Object.values({ ...filter, labels: Object.keys(filter.labels ?? {})[0] }).some(Boolean);
  if ([ids, all, narrows].filter(Boolean).length !== 1) {
    throw new ReachError("INVALID_ARGUMENT", `${owner} needs just one of: { ids }, a filter, or { all: true }`);
  }
  const letters: DeadLetter[] = ids
    ? []
    : (await readPages(connection, { ...filter, limit: Infinity })).letters.reverse();
  for (const chunk of chunksOf([...new Set(ids)])) {
    letters.push(...(await Promise.all(chunk.map((taskId) => getLetter(connection, taskId)))));
  }
  return letters.sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime());
}

export function* chunksOf<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += maxAtOnce) yield items.slice(start, start + maxAtOnce);
}

async function readPages(
  connection: Connection,
  { since, until, limit, page, ...rest }: ListDeadLettersOptions,
): Promise<DeadLetterPage> {
  const filter = { ...rest, sinceAtMs: since && BigInt(since.getTime()), untilAtMs: until && BigInt(until.getTime()) };
  const { listDeadLetters } = wire.OperatorService.method;
  const { items, next, last } = await fullPage(
    { limit, page },
    (part) => connection.unary(listDeadLetters, { filter, ...part, limit: Math.min(part.limit, maxPage) }),
    ({ letters }) => letters.map(toLetter),
  );
  return { letters: items, next, total: last.total };
}

function toLetter(letter: wire.DeadLetter): DeadLetter {
  return {
    id: letter.taskId,
    capability: letter.capability,
    reason: letter.reason as Reason,
    message: letter.message,
    agent: letter.agent || undefined,
    attempts: letter.attempts,
    labels: letter.labels,
    parentId: letter.parentId || undefined,
    createdAt: dateOf(letter.createdAtMs),
    failedAt: dateOf(letter.failedAtMs),
  };
}

import {
  checkName,
  demandIn,
  mayIn,
  type Principal,
  patternsIn,
  quantileOf,
  ReachError,
  type ResponseInit,
  type TotalName,
  totalNames,
} from "@agent-reach/protocol";
import { Dimension, type GetTotalsRequest, type TotalsService } from "@agent-reach/protocol/totals";
import { type RawBuilder, sql } from "kysely";
import { matchingAny } from "../name-patterns.ts";
import type { Db } from "../tables.ts";
import { type Plan, planOf, type Resolution } from "./resolutions.ts";
import { columnOf, runColumns, waitColumns } from "./tables.ts";

type Name = "capability" | "caller" | "agent";
type Summed = Record<TotalName, number> & Partial<Record<Name, string>> & { at?: number; wait: string; run: string };

export const maxRows = 10_000;
const maxResponseBytes = 3_000_000;
/** The most that a row's numbers take in a message. */
const numbersBytes = 220;
const defaultSpanMs = 60 * 60_000;

const names: readonly (readonly [Dimension, Name])[] = [
  [Dimension.CAPABILITY, "capability"],
  [Dimension.CALLER, "caller"],
  [Dimension.AGENT, "agent"],
];
const total = (name: TotalName): string => `coalesce(sum(${columnOf(name)}), 0)`;
/** As text, which is much quicker to read than an array. An empty bucket is the empty string. */
const histogram = (columns: string[]): string =>
  `array_to_string(array[${columns.map((column) => `sum(${column})`).join()}], ',', '')`;
const sums = [
  ...totalNames.map((name) => `${total(name)} as "${name}"`),
  `${histogram(waitColumns)} as wait`,
  `${histogram(runColumns)} as run`,
];
const busyness = (["submitted", "found", "unfound", "attempts", "contextHits", "contextMisses"] as const)
  .map(total)
  .join(" + ");

export async function readTotals(
  db: Db,
  resolutions: readonly Resolution[],
  principal: Principal,
  request: GetTotalsRequest,
  now: number,
): Promise<ResponseInit<typeof TotalsService.method.getTotals>> {
  check(request, principal);
  const until = Number(request.untilAtMs) || now;
  const since = until - (Number(request.spanMs) || defaultSpanMs);
  const plan = planOf(resolutions, { since, until, byTime: request.by.includes(Dimension.TIME) }, now);
  const found = plan.pieces.length > 0 ? (await queryOf(plan, principal, request).execute(db)).rows : [];

  let bytes = 0;
  const rows = found.slice(0, maxRows).filter(({ capability = "", caller = "", agent = "" }) => {
    bytes += numbersBytes + Buffer.byteLength(capability + caller + agent);
    return bytes <= maxResponseBytes;
  });
  return {
    sinceAtMs: BigInt(plan.since),
    untilAtMs: BigInt(plan.until),
    stepMs: BigInt(plan.stepMs),
    rows: rows.map(toRow),
    truncated: rows.length < found.length,
  };
}

function check(request: GetTotalsRequest, principal: Principal): void {
  const { spanMs, untilAtMs, by, capability } = request;
  if (spanMs < 0n) {
    throw new ReachError("INVALID_ARGUMENT", `the span is ${spanMs} ms, so it ends before it begins; give 1 or more`);
  }
  if (untilAtMs < 0n) {
    throw new ReachError("INVALID_ARGUMENT", `the span ends at ${untilAtMs} ms; give a time after 1970 began`);
  }
  const unknown = by.find((dimension) => dimension !== Dimension.TIME && !names.some(([own]) => own === dimension));
  if (unknown !== undefined) {
    throw new ReachError("INVALID_ARGUMENT", `${unknown} is no dimension; give time, capability, caller or agent`);
  }
  for (const [, name] of names) if (request[name] !== "") checkName(`the ${name}`, request[name]);
  if (capability !== "") demandIn(principal, "read", "tasks", capability);
}

function queryOf({ pieces, stepMs }: Plan, principal: Principal, request: GetTotalsRequest): RawBuilder<Summed> {
  const apart = names.filter(([dimension]) => request.by.includes(dimension)).map(([, name]) => name);
  const filters = names.flatMap(([, name]) => (request[name] ? sql`${sql.raw(name)} = ${request[name]}` : []));
  if (principal.grant && !mayIn(principal, "read", "tasks")) {
    filters.push(matchingAny(sql`capability`, patternsIn(principal.grant.rights, "read", "tasks")));
  }
  const whole = apart.length === 0 && filters.length === 0;
  // With each time named, the index leads to one capability's rows without passing all the others.
  const times = request.capability
    ? sql`at_ms = any(array(select generate_series(piece.since, piece.until - 1, piece.width)))`
    : sql`at_ms >= piece.since and at_ms < piece.until`;
  const values = pieces.map(
    ({ resolution: { id, widthMs }, from, to }) => sql`(${id}::int2, ${widthMs}::int8, ${from}::int8, ${to}::int8)`,
  );
  const at = request.by.includes(Dimension.TIME) ? [`at_ms / ${stepMs} * ${stepMs}`] : [];
  // `offset 0` keeps each piece a scan of its own range.
  return sql<Summed>`
    select ${sql.raw([...at.map((time) => `${time} as at`), ...apart, ...sums].join())}
    from (values ${sql.join(values)}) piece (resolution, width, since, until), lateral (
      select * from totals
      where namespace = ${principal.namespace} and whole = ${whole} and resolution = piece.resolution
        and ${sql.join([times, ...filters], sql` and `)}
      offset 0
    ) found
    group by ${sql.raw([...at, ...apart].join() || "()")} having count(*) > 0
    order by ${sql.raw([...at, `${busyness} desc`, ...apart].join())}
    limit ${maxRows + 1}`;
}

function toRow(row: Summed) {
  const { at = 0, capability = "", caller = "", agent = "" } = row;
  const count = (name: TotalName): bigint => BigInt(Math.min(row[name], Number.MAX_SAFE_INTEGER));
  return {
    atMs: BigInt(at),
    capability,
    caller,
    agent,
    submitted: count("submitted"),
    found: count("found"),
    unfound: count("unfound"),
    succeeded: count("succeeded"),
    failed: count("failed"),
    timedOut: count("timedOut"),
    canceled: count("canceled"),
    attempts: count("attempts"),
    failedAttempts: count("failedAttempts"),
    retries: count("retries"),
    usage: { inputTokens: count("inputTokens"), outputTokens: count("outputTokens"), cost: row.cost },
    wait: percentilesOf(row.wait),
    run: percentilesOf(row.run),
    contextHits: count("contextHits"),
    contextMisses: count("contextMisses"),
  };
}

function percentilesOf(histogram: string): { p50Ms: number; p95Ms: number } | undefined {
  const counts = histogram.split(",").map(Number);
  const [p50Ms, p95Ms] = [quantileOf(counts, 0.5), quantileOf(counts, 0.95)];
  return p50Ms === undefined || p95Ms === undefined ? undefined : { p50Ms, p95Ms };
}

import { bucketCount, type TotalName, totalNames } from "@agent-reach/protocol";
import type { Migration } from "@agent-reach/sql";

export const columnOf = (name: TotalName): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const bucketColumns = (histogram: string, count: number): string[] =>
  Array.from({ length: count }, (_, bucket) => `${histogram}_${bucket}`);

export const waitColumns = bucketColumns("wait", bucketCount);
export const runColumns = bucketColumns("run", bucketCount);
export const summedColumns = [...totalNames.map(columnOf), ...waitColumns, ...runColumns];

// Each sum and each bucket is a column that is null for 0. A null takes one bit and `sum` skips it, so histograms are
// stored sparsely and still added in plain SQL. A `whole` row sums its namespace, and has no names.
// The index for expiry is on an expression, so that the planner never takes it for a read.
export const totalsSchema: Migration = `create table totals (
     at_ms int8 not null,
     resolution int2 not null,
     whole bool not null,
     namespace text collate "C" not null,
     capability text collate "C" not null,
     caller text collate "C" not null,
     agent text collate "C" not null,
     submitted float8, found float8, unfound float8, succeeded float8, failed float8, timed_out float8, canceled float8,
     attempts float8, failed_attempts float8, retries float8, input_tokens float8, output_tokens float8, cost float8,
     context_hits float8, context_misses float8,
     ${[...bucketColumns("wait", 53), ...bucketColumns("run", 53)].map((column) => `${column} float8`).join(", ")},
     primary key (namespace, whole, resolution, at_ms, capability, caller, agent)
   ) with (fillfactor = 80);
   create index totals_by_age on totals (resolution, (at_ms + 0));
   create table totals_senders (
     replica text collate "C" primary key,
     sequence int8 not null,
     heard_at_ms int8 not null
   )`;

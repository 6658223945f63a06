import { checkId, checkName, maxTags, ReachError } from "@agent-reach/protocol";
import type { EntryFilter } from "@agent-reach/protocol/search";
import { type RawBuilder, sql } from "kysely";

const maxTypes = 32;

/** Conditions on a row of `context_entries`. */
export function conditionsOf(filter: EntryFilter): RawBuilder<unknown>[] {
  checkFilter(filter);
  const { types, tags, author, project, traceId, parentId, sinceMs, untilMs } = filter;
  return [
    types.length > 0 && sql`type = any(${types})`,
    // The planner does not see for itself that the index of tagged entries has them all.
    tags.length > 0 && sql`tags @> ${tags} and tags <> '{}'`,
    author !== "" && sql`author = ${author}`,
    project !== "" && sql`project = ${project}`,
    traceId !== "" && sql`trace_id = ${traceId}`,
    parentId !== "" && sql`parent_ids @> ${[parentId]}`,
    sinceMs !== undefined && sql`created_at_ms >= ${sinceMs}`,
    untilMs !== undefined && sql`created_at_ms < ${untilMs}`,
  ].filter((condition) => condition !== false);
}

function checkFilter({ types, tags, author, project, traceId, parentId, sinceMs, untilMs }: EntryFilter): void {
  checkNames("type", types, maxTypes);
  checkNames("tag", tags, maxTags);
  if (author !== "") checkName("the filter's agent", author);
  if (project !== "") checkName("the filter's project", project);
  if (traceId !== "") checkId("the filter's trace", traceId);
  if (parentId !== "") checkId("the filter's parent", parentId);
  if (sinceMs !== undefined && untilMs !== undefined && sinceMs > untilMs) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the filter's "since" is ${sinceMs - untilMs} ms later than its "until", so nothing could match; swap them`,
    );
  }
}

function checkNames(what: string, names: string[], most: number): void {
  if (names.length > most) {
    throw new ReachError("TOO_LARGE", `the filter has ${names.length} ${what}s, and the limit is ${most}; use fewer`);
  }
  for (const name of names) checkName(`the filter's ${what}`, name);
}

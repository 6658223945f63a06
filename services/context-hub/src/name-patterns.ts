import { type RawBuilder, sql } from "kysely";

/** In SQL, what the protocol's `matchesAny` says of a name. */
export function matchingAny(column: RawBuilder<unknown>, patterns: readonly string[]): RawBuilder<boolean> {
  return sql`${column} ~ ${`^(${patterns.map(expressionOf).join("|")})$`}`;
}

function expressionOf(pattern: string): string {
  const ofSegment = (segment: string): string =>
    segment === "**" ? ".*" : segment === "*" ? "[^.]*" : segment.replace(/[$()*+?[\\\]^{|}]/g, "\\$&");
  return (pattern === "*" ? ["**"] : pattern.split(".")).map(ofSegment).join("\\.");
}

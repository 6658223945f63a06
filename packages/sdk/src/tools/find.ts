import { CatalogService, type Match } from "@agent-reach/protocol/catalog";
import type { Capability } from "@agent-reach/protocol/registry";
import type { Connection } from "../connection/connection.ts";
import { type CapabilityInfo, toCapabilityInfo } from "../registry/capabilities.ts";
import { abortSignal, checkOptions, integer, type Rules, text } from "../values/options.ts";
import { type CallableFilter, filterOf, filterRules, wantsNothing } from "./callable.ts";

export interface FindOptions extends CallableFilter {
  /** At most 100; 5 by default. */
  limit?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** A capability that fits a request. */
export interface FoundCapability extends Omit<CapabilityInfo, "name"> {
  /** Its name. */
  capability: string;
  /** Above 0, and at most 1. */
  score: number;
}

export interface Ranking {
  /** The best first. */
  matches: FoundCapability[];
  /** An embedding model had its say, beside the words. */
  hybrid: boolean;
  /** For people: why a model that is set had no say, or not on all; or why matches are left out. */
  warning?: string | undefined;
}

const findRules: Rules<FindOptions> = { ...filterRules, limit: integer(1, 100), signal: abortSignal };

export async function rankCallable(connection: Connection, query: string, options: FindOptions = {}): Promise<Ranking> {
  text("the text to find", query);
  checkOptions("find", options, findRules);
  if (wantsNothing(options)) return { matches: [], hybrid: false };
  const { matches, hybrid, warning } = await connection.unary(
    CatalogService.method.findCallable,
    { query, limit: options.limit, filter: filterOf(connection, options) },
    { principal: connection.author({}), signal: options.signal },
  );
  return { matches: matches.map(toFound), hybrid, warning: warning || undefined };
}

/** So that a model which is down makes one warning, and not one for each search. */
const lastWarnings = new WeakMap<Connection, string | undefined>();

export async function findCallable(
  connection: Connection,
  query: string,
  options?: FindOptions,
): Promise<FoundCapability[]> {
  const { matches, warning } = await rankCallable(connection, query, options);
  if (warning && !lastWarnings.get(connection)) process.emitWarning(warning, "ReachWarning");
  lastWarnings.set(connection, warning);
  return matches;
}

function toFound({ capability, score }: Match): FoundCapability {
  const { name, ...rest } = toCapabilityInfo(capability as Capability);
  return { capability: name, score, ...rest };
}

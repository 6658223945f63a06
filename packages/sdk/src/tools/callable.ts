import { matchesAny } from "@agent-reach/protocol";
import { type CallableFilterSchema, CatalogService } from "@agent-reach/protocol/catalog";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Connection } from "../connection/connection.ts";
import { currentTask } from "../connection/current-task.ts";
import { wholeList } from "../connection/pages.ts";
import { currentNotice } from "../notices/current-notice.ts";
import { type CapabilityInfo, toCapabilityInfo } from "../registry/capabilities.ts";
import { flag, name, oneOrMore, type Rules } from "../values/options.ts";
import type { ToolsOptions } from "./tools.ts";

export type CallableFilter = Pick<ToolsOptions, "only" | "except" | "offline">;

type WireFilter = MessageInitShape<typeof CallableFilterSchema> & { only: string[]; except: string[] };

export const filterRules: Rules<CallableFilter> = { only: oneOrMore(name), except: oneOrMore(name), offline: flag };

/** On the wire no pattern means every name, and here an empty list must not. */
export function wantsNothing({ only }: CallableFilter): boolean {
  return Array.isArray(only) && only.length === 0;
}

export function filterOf(
  { namespace, origin }: Connection,
  { only = [], except = [], offline }: CallableFilter,
): WireFilter {
  const notice = currentNotice(namespace, undefined);
  return {
    only: [only].flat(),
    except: [except].flat(),
    offline,
    origin: notice?.inChain ? { noticeId: notice.id } : origin,
  };
}

export async function listCallable(connection: Connection, wanted: CallableFilter): Promise<CapabilityInfo[]> {
  if (wantsNothing(wanted)) return [];
  const filter = filterOf(connection, wanted);
  const allowed = currentTask(connection.namespace)?.standIns?.allowed;
  if (allowed) {
    const { only, except } = filter;
    return allowed.filter(({ name }) => (only.length === 0 || matchesAny(only, name)) && !matchesAny(except, name));
  }
  const options = { principal: connection.author({}) };
  return wholeList(
    (pageToken) => connection.unary(CatalogService.method.listCallable, { filter, pageToken }, options),
    (page) => page.capabilities.map(toCapabilityInfo),
  );
}

export async function* watchCallable(
  connection: Connection,
  wanted: CallableFilter,
  signal: AbortSignal,
): AsyncGenerator<string, void> {
  const request = { filter: filterOf(connection, wanted) };
  const options = { principal: connection.author({}), signal, patienceMs: Number.POSITIVE_INFINITY };
  let last: string | undefined;
  for await (const { digest } of connection.stream(CatalogService.method.watchCallable, () => request, options)) {
    if (digest !== last) yield digest;
    last = digest;
  }
}

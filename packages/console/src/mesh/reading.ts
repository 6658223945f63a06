// The console is live by asking again. That holds no connection, works through any proxy, and stops in a hidden tab.
import { QueryCache, QueryClient, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import type { Query } from "./address.ts";
import { Problem, send } from "./http.ts";
import { parseExactly } from "./json.ts";

export type Reading<Data> = UseQueryResult<Data, Error>;

export interface ReadOptions<Data> {
  /** Whether it may still change. By default it may. */
  live?: boolean | ((data: Data) => boolean);
  /** It holds payloads. */
  exact?: boolean;
  /** False for what the token may not read, or nobody has asked for yet. */
  enabled?: boolean;
  /** It is read again when this changes. */
  version?: unknown;
}

const everyMs = 2000;
/** A slow read is repeated so rarely that one tab takes a small share of the mesh's time. */
const restFactor = 5;
const patienceMs = 60_000;
/** Asking again would change nothing, and each refusal is a line in the audit log. */
const lasting = [
  "UNAUTHENTICATED",
  "PERMISSION_DENIED",
  "INVALID_ARGUMENT",
  "NOT_FOUND",
  "TOO_LARGE",
  "VERSION_CONFLICT",
];

export function reasonOf(error: Error | null): string | undefined {
  return error instanceof Problem ? error.reason : undefined;
}

export function isLasting(error: Error): boolean {
  return lasting.includes(reasonOf(error) ?? "");
}

export const readings: QueryClient = new QueryClient({
  // The gateway may be on this machine, where being offline does not matter.
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (reasonOf(error) === "UNAUTHENTICATED" && queryKey[0] !== "/whoami") {
        void readings.invalidateQueries({ queryKey: ["/whoami"] });
      }
    },
  }),
});

export function useRead<Data>(route: string, query: Query = {}, options: ReadOptions<Data> = {}): Reading<Data> {
  const { live = true, exact = false, enabled = true, version } = options;
  const tookMs = useRef(0);
  return useQuery({
    queryKey: [route, query, version],
    enabled,
    refetchOnWindowFocus: live === true,
    meta: { live: live !== false },
    async queryFn({ signal }) {
      const start = performance.now();
      const response = await send(route, { query, signal: AbortSignal.any([signal, AbortSignal.timeout(patienceMs)]) });
      const text = await response.text();
      tookMs.current = performance.now() - start;
      return (exact ? parseExactly(text) : JSON.parse(text)) as Data;
    },
    refetchInterval({ state: { data, error } }) {
      const goesOn = error ? !isLasting(error) : typeof live === "boolean" ? live : data === undefined || live(data);
      return goesOn && Math.max(everyMs, restFactor * tookMs.current);
    },
  });
}

/** After an act, so that the page shows what it did. */
export function readAgain(): void {
  void readings.invalidateQueries({ predicate: ({ meta }) => meta?.live === true });
}

// Every view is an address after the "#", which works under any path of a proxy and never meets a route of the gateway.
import { useSyncExternalStore } from "react";
import { path, type Query, queryText } from "../mesh/address.ts";

export interface Place {
  /** As it stands in the address. */
  path: string;
  segments: string[];
  query: Readonly<Record<string, string | undefined>>;
}

export function placeOf(hash: string): Place {
  const [, written = "", search] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  // Unlike decodeURIComponent, this takes a stray "%" as it stands.
  const decoded = (text: string): string =>
    new URLSearchParams(`=${text.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? "";
  const segments = written.split("/").filter(Boolean).map(decoded);
  return { path: `/${written}`, segments, query: Object.fromEntries(new URLSearchParams(search)) };
}

function subscribe(changed: () => void): () => void {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export function usePlace(): Place {
  return placeOf(useSyncExternalStore(subscribe, () => location.hash));
}

/** The browser announces a new address only later, and a key that came first would act on the old one. */
export function replacePlace(to: string): void {
  location.replace(to);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function href(to: string, query?: Query): string {
  return `#${to}${queryText(query)}`;
}

/** The present view, with some of its query changed. */
export function hrefWith(changes: Query): string {
  const here = placeOf(location.hash);
  return href(here.path, { ...here.query, ...changes });
}

/** Totals and alerts have this in place of the names that nobody has registered, which only the audit log keeps. */
export const unregistered = "reach.other";

export const hrefs = {
  agent: (name: string): string => href(path`/agents/${name}`),
  capability: (name: string): string =>
    name === unregistered ? href("/audit", { kind: "refusal" }) : href(path`/capabilities/${name}`),
  task: (id: string): string => href(path`/tasks/${id}`),
  trace: (id: string, query?: Query): string => href(path`/traces/${id}`, query),
  entry: (id: string): string => href(path`/context/${id}`),
  board: (project: string): string => href("/boards", { project }),
};

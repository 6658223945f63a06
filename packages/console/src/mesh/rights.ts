// The routers do the checking. This only keeps the console from offering, or asking for, what they would refuse.
import { matches, matchesAny } from "@agent-reach/protocol/name-pattern";
import { type Area, type AreaRight, type NamedRight, patternsIn } from "@agent-reach/protocol/rights";
import { createContext, useContext } from "react";
import type { Identity } from "./wire.ts";

/** What is missing, as `reach token create` takes it; undefined if nothing is. */
export type Lack = string | undefined;

export interface Viewer extends Identity {
  /** With no name, the right on anything at all is enough. */
  lacks(right: NamedRight, name?: string): Lack;
  lacksIn(right: AreaRight, area: Area, name?: string): Lack;
}

export function viewerOf(identity: Identity): Viewer {
  const { rights } = identity;
  return {
    ...identity,
    lacks(right, name) {
      const has = !rights || (name === undefined ? !!rights[right]?.length : matchesAny(rights[right], name));
      return has ? undefined : `--${right} ${name ?? "'*'"}`;
    },
    lacksIn(right, area, name) {
      const has = !rights || patternsIn(rights, right, area).some((own) => name === undefined || matches(own, name));
      return has ? undefined : `--${right} ${area}${name === undefined ? "" : `:${name}`}`;
    },
  };
}

/** For what any one of several rights allows. It names the first. */
export function anyOf(...lacks: Lack[]): Lack {
  return lacks.includes(undefined) ? undefined : lacks[0];
}

export const ViewerContext = createContext<Viewer | undefined>(undefined);

export function useViewer(): Viewer {
  return useContext(ViewerContext) as Viewer;
}

import type { ReactNode } from "react";
import { hrefs } from "../shell/place.ts";
import { none, shortId } from "./format.ts";

function named(hrefOf: (name: string) => string): (props: { name: string | undefined }) => ReactNode {
  return ({ name }) => (name === undefined ? none : <a href={hrefOf(name)}>{name}</a>);
}

function identified(hrefOf: (id: string) => string): (props: { id: string }) => ReactNode {
  return ({ id }) => (
    <a className="id" href={hrefOf(id)} title={id}>
      {shortId(id)}
    </a>
  );
}

export const AgentLink = named(hrefs.agent);
export const CapabilityLink = named(hrefs.capability);
export const TaskLink = identified(hrefs.task);
export const TraceLink = identified(hrefs.trace);
export const EntryLink = identified(hrefs.entry);

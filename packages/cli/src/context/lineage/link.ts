import type { ContextEntry, HiddenEntry } from "@agent-reach/sdk";
import { toJson } from "../../output/json.ts";
import { excerpt } from "../../output/table.ts";

export type Link = ContextEntry | HiddenEntry;

/** The few words that stand beside an entry in a drawing. */
export type Caption = (link: Link) => string;

export const gistOf: Caption = (link) => {
  if (link.hidden) return "(hidden)";
  return link.erasedAt ? "(erased)" : excerpt(link.summary || toJson(link.content));
};

// What a notice in a chain hands down, kept by its id for as long as it can be delivered. Nothing is kept of any other.

import { checkId, type Limits } from "@agent-reach/protocol";
import type { Write } from "@agent-reach/store";
import { demandFollow } from "../access/topic-rights.ts";
import type { Inquiry } from "../callers/inquiries.ts";
import { type Heritage, inherit } from "../task/heritage.ts";
import { formatVersion, type NoticeData, parseVersioned } from "./notice-log.ts";

export const heritageKey = (noticeId: string): string => `notices:heritage:${noticeId}`;

/** `origin` is the heritage of what led to the notice. */
export function handedDown(origin: Heritage, { id, topic }: NoticeData): Heritage {
  return { ...origin, chain: [...origin.chain, { id, topic }] };
}

export function keepHeritage(origin: Heritage, notice: NoticeData, limits: Limits): Write {
  const value = JSON.stringify({ v: formatVersion, heritage: handedDown(origin, notice) });
  // Past the log's own time, for a handler that is given the notice at the last moment.
  const ttlMs = limits.eventRetentionMs + limits.idleTimeoutMs;
  return { op: "put", key: heritageKey(notice.id), version: 1, value, ttlMs };
}

export function parseHeritage(text: string): Heritage {
  return parseVersioned<{ heritage: Heritage }>("a notice's heritage", text).heritage;
}

/** A task that a subscriber starts joins the notice's chain. A child is in its parent's, whatever notice it names. */
export const inheritFromNotice: Inquiry = ({ parent, principal }, draft, { noticeId }, { reader }) => {
  if (!noticeId || parent) return undefined;
  checkId("the notice's id", noticeId);
  return reader.record(heritageKey(noticeId)).then((stored) => {
    if (!stored) return;
    const heritage = parseHeritage(stored.value);
    demandFollow(principal, noticeId, heritage);
    inherit(draft, heritage);
  });
};

// Notices of questions. Each is stored by the commit that it tells of, and published afterwards by a chore.
import { shortened } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import { type Closing, deadlineOf, type OpenQuestion, subjectOf } from "./question.ts";

/** A member of the index of news. */
export interface News {
  v: number;
  topic: string;
  /** The id of its task, if a notice led to that. */
  about?: string | undefined;
  json: string;
}

export const newsFormat = 1;
/** It has no subject, and is there for as long as any news is unpublished. */
export const newsTimer = "question-news";
export const maxExcerptBytes = 1024;
const maxValueBytes = 4 * 1024;

const timeOf = (at: number | undefined): string | undefined =>
  at === undefined ? undefined : new Date(at).toISOString();

export function tellOfAsking(change: Change, question: OpenQuestion): void {
  const { approvers, barred, askedAt } = question;
  tell(change, "asked", question, { approvers, barred, at: timeOf(askedAt), deadline: timeOf(deadlineOf(question)) });
}

/** `valueJson` is the answer, if there is one. */
export function tellOfClosing(change: Change, question: OpenQuestion, closing: Closing, valueJson?: string): void {
  const { outcome, by, at } = closing;
  const expired = change.world.now >= (deadlineOf(question) ?? Number.POSITIVE_INFINITY);
  const shown = valueJson !== undefined && Buffer.byteLength(valueJson) <= maxValueBytes ? valueJson : undefined;
  if (by !== undefined && !expired) tell(change, "answered", question, { by, at: timeOf(at) }, shown);
  else {
    const reason = outcome === "canceled" ? "canceled" : "timeout";
    tell(change, "closed", question, { reason, at: timeOf(at) }, shown);
  }
}

function tell(change: Change, event: string, question: OpenQuestion, facts: object, valueJson?: string): void {
  const { record, world } = change;
  const { id, caller: agent, chain, labels = {} } = record;
  const text = shortened(question.text, maxExcerptBytes);
  const data = JSON.stringify({
    id,
    kind: question.kind,
    text,
    ...subjectOf(record, question),
    agent,
    labels,
    ...facts,
  });
  const json = valueJson === undefined ? data : `${data.slice(0, -1)},"value":${valueJson}}`;
  const about = chain?.some((link) => link.capability === undefined) ? id : undefined;
  const news: News = { v: newsFormat, topic: `reach.question.${event}`, about, json };
  change.writes.push({ op: "append", index: keys.questionNews, member: JSON.stringify(news) });
  change.setTimer(newsTimer, world.now, "");
}

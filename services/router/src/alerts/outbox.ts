// What is yet to be told. The commit that decides it lists it, and a chore sends it. Notices and the webhook each have a
// list, so that an outage of NATS does not keep the webhook from hearing of what follows from it.
import { webhookCapability } from "@agent-reach/protocol";
import type { Write } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { keys } from "../keys.ts";

export interface AlertNews {
  kind: string;
  /** Shared by an alert's firing and its clearing. */
  id: string;
  /** An event is `raised`, and never clears. */
  status: "firing" | "cleared" | "raised";
  at: number;
  /** The notice's. */
  data: AlertData;
}

export interface AlertData {
  capability: string;
  message: string;
  nextStep: string;
}

/** Its timer has no subject, and is there for as long as its index has a member. */
export interface Outbox {
  index: string;
  timer: string;
}

export const unpublished: Outbox = { index: keys.unpublishedAlerts, timer: "alert-notices" };
export const unposted: Outbox = { index: keys.unpostedAlerts, timer: "alert-webhook" };

const format = 1;

export function listing({ index, timer }: Outbox, news: AlertNews): Write[] {
  return [
    { op: "append", index, member: JSON.stringify({ v: format, ...news }) },
    { op: "add", index: keys.timers, member: `${timer}:`, score: news.at },
  ];
}

export function parseNews(member: string): AlertNews {
  const { v, ...news } = JSON.parse(member) as AlertNews & { v: number };
  checkFormat("the news of an alert", v, format);
  return news;
}

/** An alert on deliveries is not itself delivered, or a webhook that fails would feed itself. */
export function isForWebhook({ postsAlerts }: { postsAlerts: boolean }, { capability }: AlertData): boolean {
  return postsAlerts && capability !== webhookCapability;
}

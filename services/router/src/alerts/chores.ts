// Empties the outboxes, each in its order.
import { alertWebhookUrl, quote, toPayload, webhookCapability, writeDelivery } from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Chore, ChoreParts } from "../chores.ts";
import { announce } from "../notices/announce.ts";
import { followUp } from "../rules/on-complete/follow-up.ts";
import { timerRemoval } from "../task/change.ts";
import { derivedId } from "../task/digest.ts";
import { type AlertNews, type Outbox, parseNews, unposted, unpublished } from "./outbox.ts";

const page = 256;
/** A task's caller may read and cancel it, so this is a name that no token can have. */
const caller = "reach.alert";

/** Each has a key, so a second try publishes nothing twice. */
export const publishAlerts: Chore = (parts) =>
  sendPage(parts, unpublished, async (members) => {
    const news = members.map(parseNews);
    await announce(
      parts,
      news.map(({ kind, id, status, data }) => ({ topic: `reach.alert.${kind}`, key: `${id}:${status}`, data })),
    );
  });

/** The commit that stores a delivery takes its news off the list. They go one by one, so that every replica keeps their order. */
export const postAlerts: Chore = (parts) =>
  sendPage(parts, unposted, async (members) => {
    const { namespace, limits } = parts.scope;
    for (const member of members) {
      const news = parseNews(member);
      const spec = create(TaskSpecSchema, {
        id: derivedId(unposted.timer, namespace, news.id, news.status),
        capability: webhookCapability,
        input: toPayload(writeDelivery(alertWebhookUrl, bodyOf(namespace, news))),
        orderingKey: news.status === "raised" ? "" : `reach.alert:${news.id}`,
        maxAttempts: limits.webhookAttempts,
        backoffMs: BigInt(limits.webhookBackoffMs),
        noFallback: true,
      });
      await followUp(parts, { caller }, spec, { ticket: { index: unposted.index, member }, reports: news.id });
    }
  });

async function sendPage(
  { reader, committer }: ChoreParts,
  { index, timer }: Outbox,
  send: (members: string[]) => Promise<void>,
): Promise<void> {
  const members = (await reader.range({ index, limit: page })).map(({ member }) => member);
  if (members.length > 0) {
    await send(members);
    await committer.commit({ guards: [], writes: [{ op: "remove", index, members }] });
  }
  await committer.commit({ guards: [{ on: "size", index, atMost: 0 }], writes: [timerRemoval(timer, "")] });
}

function bodyOf(namespace: string, { kind, status, at, data }: AlertNews): string {
  const line = `${status.toUpperCase()} ${kind} in ${quote(namespace)}: ${[data.message, data.nextStep].filter(Boolean).join("; ")}`;
  // Slack's escapes: an agent's error must not become a link, or a mention of everybody.
  const text = line.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return JSON.stringify({
    type: `alert.${status}`,
    timestamp: new Date(at).toISOString(),
    text,
    data: { namespace, kind, ...data },
  });
}

import { type AlertData, isForWebhook, listing, unposted } from "../alerts/outbox.ts";
import { keys } from "../keys.ts";
import type { Scope } from "../scope.ts";
import { digestOf } from "../task/digest.ts";
import { type Announcement, type Announcer, announce } from "./announce.ts";

/** An event, which never clears. */
export interface Alert<Data extends AlertData> extends Omit<Announcement, "topic" | "data"> {
  /** The topic's last segment. */
  kind: string;
  data: Data;
}

type Parts = Announcer & { scope: Pick<Scope, "postsAlerts"> };

/**
 * Publishes the mesh's own notice on `reach.alert.<kind>`, and lists it for the webhook; false if it was a repeat.
 * After a throw, call it again.
 */
export async function publishAlert<Data extends AlertData>(
  parts: Parts,
  { kind, ...alert }: Alert<Data>,
): Promise<boolean> {
  const { store, namespace, limits } = parts.scope;
  if (isForWebhook(parts.scope, alert.data)) {
    const id = digestOf(kind, alert.key);
    const key = keys.postedAlert(id);
    const mark = { op: "put", key, version: 1, value: '{"v":1}', ttlMs: limits.idempotencyRetentionMs } as const;
    const news = listing(unposted, { kind, id, status: "raised", at: store.now(), data: alert.data });
    await store.commit(namespace, [{ guards: [{ on: "version", key, version: 0 }], writes: [mark, ...news] }]);
  }
  const [published] = await announce(parts, [{ topic: `reach.alert.${kind}`, ...alert }]);
  return published === true;
}

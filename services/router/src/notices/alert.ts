import { type Announcement, type Announcer, announce } from "./announce.ts";

export interface Alert extends Omit<Announcement, "topic"> {
  /** The topic's last segment. */
  kind: string;
}

/** Publishes the mesh's own notice on `reach.alert.<kind>`; false if it was a repeat. After a throw, call it again. */
export async function publishAlert(parts: Announcer, { kind, ...alert }: Alert): Promise<boolean> {
  const [published] = await announce(parts, [{ topic: `reach.alert.${kind}`, ...alert }]);
  return published === true;
}

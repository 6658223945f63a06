import { randomUUID } from "node:crypto";
import type { Scope } from "../scope.ts";
import { Appender, type AppenderParts, candidateOf } from "./appender.ts";

export interface Alert {
  /** The topic's last segment. Users' names go in `data`, since not every name fits in a topic. */
  kind: string;
  /** Any text. Another alert of this kind with the same key is dropped, whatever its data, for `idempotencyMs`. */
  key: string;
  data: object;
}

/** Publishes the mesh's own notice on `reach.alert.<kind>`; false if it was a repeat. After a throw, call it again. */
export async function publishAlert(
  scope: AppenderParts & Pick<Scope, "namespace" | "loops">,
  { kind, key, data }: Alert,
): Promise<boolean> {
  const topic = `reach.alert.${kind}`;
  const notice = { id: randomUUID(), topic, json: JSON.stringify(data), publisher: "reach", atMs: scope.store.now() };
  // With data that had to match, an alert that a dead replica only reserved could never be sent with newer figures.
  const candidate = { ...candidateOf(notice, key), digest: "" };
  await new Appender(scope, scope.namespace, scope.loops.signal).append([candidate]);
  return candidate.fate === "appended";
}

import { randomUUID } from "node:crypto";
import type { Scope } from "../scope.ts";
import { digestOf } from "../task/digest.ts";
import { type Heritage, heritageOf, type Link } from "../task/heritage.ts";
import type { TaskRecord } from "../task/record.ts";
import { Appender, type AppenderParts, type Candidate, candidateOf } from "./appender.ts";
import { isMeshTopic } from "./topics.ts";
import { type TriggerParts, triggersOf } from "./triggers.ts";

export interface Announcer extends TriggerParts {
  scope: AppenderParts & Pick<Scope, "namespace" | "loops">;
}

/** A notice of the mesh's own. */
export interface Announcement {
  /** Users' names go in `data`, since not every name fits in a topic. */
  topic: string;
  /** Any text. Another on this topic with the same key is dropped, whatever its data, for `idempotencyRetentionMs`. */
  key: string;
  /** Or its JSON text, which is published digit for digit. */
  data: object | string;
  /** The task that it tells of, if it is about one. */
  about?: TaskRecord | undefined;
}

const publisher = "reach";

/** Gives for each whether it was published, and was no repeat. No two may share a key. After a throw, call it again. */
export async function announce(parts: Announcer, announcements: readonly Announcement[]): Promise<boolean[]> {
  const { scope } = parts;
  const candidates = announcements.map(({ topic, key, data, about }): Candidate => {
    const origin = originOf(about, digestOf(topic, key));
    const json = typeof data === "string" ? data : JSON.stringify(data);
    const notice = { id: randomUUID(), topic, json, publisher, atMs: scope.store.now(), traceId: origin.traceId };
    // With data that had to match, a notice that a dead replica only reserved could never be sent with newer figures.
    return { ...candidateOf(notice, key, origin), digest: "" };
  });
  await new Appender(scope, scope.namespace, scope.loops.signal, await triggersOf(parts)).append(candidates);
  return candidates.map(({ fate }) => fate === "appended");
}

/**
 * Telling a person must not fail because the task has spent its hops or its budget, so the notice starts afresh. Its
 * chain keeps only the mesh's earlier notices and the tasks that they started, which is enough to see those go round.
 */
function originOf(about: TaskRecord | undefined, traceId: string): Heritage {
  const isAnnounced = (link: Link | undefined): boolean => !!link && "topic" in link && isMeshTopic(link.topic ?? "");
  const lineage = about ? heritageOf(about).chain : [];
  const chain = lineage.filter((link, at) => isAnnounced(link) || isAnnounced(lineage[at - 1]));
  return { traceId, chain, requester: publisher };
}

import {
  covers,
  lacking,
  matches,
  mayIn,
  type Principal,
  quote,
  ReachError,
  type TopicTest,
} from "@agent-reach/protocol";
import { broadcastTopic, isMeshTopic } from "../notices/topics.ts";
import type { Heritage } from "../task/heritage.ts";

/** The mesh's own notices tell of everybody's tasks, so a right on every topic does not include them by itself. */
function patternsFor(principal: Principal, name: string): readonly string[] {
  const granted = principal.grant?.rights.subscribe ?? [];
  if (!isMeshTopic(name) || mayIn(principal, "read", "tasks")) return granted;
  return granted.filter((pattern) => pattern.startsWith("reach."));
}

function hearsAsAgent({ grant }: Principal, name: string): boolean {
  return name === broadcastTopic && Boolean(grant?.rights.serve?.length);
}

function mayHear(principal: Principal, topic: string): boolean {
  if (!principal.grant || hearsAsAgent(principal, topic)) return true;
  return patternsFor(principal, topic).some((pattern) => matches(pattern, topic));
}

/** Whether it may have been given the notice that hands this down. */
export function mayFollow(principal: Principal, { chain }: Heritage): boolean {
  const notice = chain.at(-1);
  return notice !== undefined && notice.capability === undefined && mayHear(principal, notice.topic ?? "");
}

/** Work that joins a notice's chain spends its budgets, and is told its labels and its project. */
export function demandFollow(principal: Principal, noticeId: string, heritage: Heritage): void {
  if (!principal.grant || mayFollow(principal, heritage)) return;
  throw new ReachError(
    "PERMISSION_DENIED",
    `${quote(principal.identity)} may not subscribe to the topic of notice ${noticeId}, and so cannot act on it; ` +
      'in a subscriber, use the connection that subscribed, or pass "detached"',
  );
}

/** What a subscription is given of the topics that it matches. */
export interface Hearing {
  matches: TopicTest;
  /** Equal for those that may share a group: one identity's, and given the same notices. Absent with no tokens. */
  audience?: string | undefined;
}

/** Refuses a pattern that no granted one covers. */
export function hearingOf(principal: Principal, pattern: string, test: TopicTest): Hearing {
  const { identity, grant } = principal;
  if (!grant) return { matches: test };
  const covered = patternsFor(principal, pattern).some((granted) => covers(granted, pattern));
  if (!covered && !hearsAsAgent(principal, pattern)) throw lacking(identity, "subscribe", pattern);
  // Only a pattern that begins with a wildcard can reach the mesh's topics without having named them.
  if (!pattern.startsWith("*") || mayIn(principal, "read", "tasks")) return { matches: test, audience: identity };
  return { matches: (topic) => !isMeshTopic(topic) && test(topic), audience: `${identity}\nplain` };
}

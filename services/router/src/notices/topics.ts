import { quote, ReachError, topicSegments } from "@agent-reach/protocol";

export const broadcastTopic = "reach.broadcast";

/** Whether only the mesh publishes on it. */
export function isMeshTopic(topic: string): boolean {
  return topic.startsWith("reach.") && topic !== broadcastTopic;
}

/** Checks a topic on which a user publishes. */
export function checkTopic(topic: string): void {
  topicSegments("the topic", topic);
  if (topic.includes("*")) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the topic ${quote(topic)} holds a "*"; wildcards are for subscribing, so publish on one topic`,
    );
  }
  if (isMeshTopic(topic)) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the topic ${quote(topic)} is under "reach.", which is the mesh's own; begin it with another name`,
    );
  }
}

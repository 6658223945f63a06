import { checkName, quote, ReachError } from "@agent-reach/protocol";

const broadcastTopic = "reach.broadcast";

function segmentsOf(what: string, name: string): string[] {
  checkName(what, name);
  const segments = name.split(".");
  if (segments.includes("")) {
    throw new ReachError("INVALID_ARGUMENT", `${what} ${quote(name)} has an empty segment; put one dot between names`);
  }
  return segments;
}

/** Whether only the mesh publishes on it. */
export function isMeshTopic(topic: string): boolean {
  return topic.startsWith("reach.") && topic !== broadcastTopic;
}

/** Checks a topic on which a user publishes. */
export function checkTopic(topic: string): void {
  segmentsOf("the topic", topic);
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

export type TopicTest = (topic: string) => boolean;

export function compilePattern(pattern: string): TopicTest {
  const segments = segmentsOf("the pattern", pattern);
  const open = segments.at(-1) === "**";
  const fixed = open ? segments.slice(0, -1) : segments;
  if (fixed.some((segment) => segment !== "*" && segment.includes("*"))) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the pattern ${quote(pattern)} has a misplaced wildcard; "*" is one whole segment, and "**" only the last, ` +
        'as in "code.*.failed" or "code.**"',
    );
  }
  return (topic) => {
    const names = topic.split(".");
    if (open ? names.length <= fixed.length : names.length !== fixed.length) return false;
    return fixed.every((segment, index) => segment === "*" || segment === names[index]);
  };
}

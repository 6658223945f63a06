import { ReachError } from "./errors.ts";
import { checkPattern, fits } from "./name-pattern.ts";
import { checkName, quote } from "./names.ts";

export function topicSegments(what: string, name: string): string[] {
  checkName(what, name);
  const segments = name.split(".");
  if (segments.includes("")) {
    throw new ReachError("INVALID_ARGUMENT", `${what} ${quote(name)} has an empty segment; put one dot between names`);
  }
  return segments;
}

export type TopicTest = (topic: string) => boolean;

/** Unlike over capabilities, "*" alone is only the topics of one segment. */
export function compileTopicPattern(pattern: string): TopicTest {
  const segments = topicSegments("the pattern", pattern);
  checkPattern("the pattern", pattern, '"code.*.failed" or "code.**"');
  return (topic) => fits(segments, topic.split("."));
}

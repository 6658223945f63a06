import { ReachError } from "./errors.ts";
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

export function compileTopicPattern(pattern: string): TopicTest {
  const segments = topicSegments("the pattern", pattern);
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

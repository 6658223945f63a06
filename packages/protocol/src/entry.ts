// The limits on an entry's fields. The SDK applies them too: one that outgrew a message would fail those sent with it.
import { ReachError } from "./errors.ts";
import { maxAudience, maxParents, maxSummaryBytes, maxTags } from "./limits.ts";

const lists = {
  tags: { most: maxTags, advice: "drop some" },
  parents: { most: maxParents, advice: "gather them under a few entries, and name those" },
  "names in visibleTo": { most: maxAudience, advice: "drop some" },
};

/** A copy of one of an entry's lists, in which what was given twice counts once. */
export function distinctIn(list: keyof typeof lists, given: readonly string[] = []): string[] {
  const values = given.length < 2 ? [...given] : [...new Set(given)];
  const { most, advice } = lists[list];
  if (values.length > most) {
    throw new ReachError("TOO_LARGE", `the entry has ${values.length} ${list}, and the limit is ${most}; ${advice}`);
  }
  return values;
}

export function checkSummary(summary: string): void {
  const bytes = Buffer.byteLength(summary);
  if (bytes > maxSummaryBytes) {
    throw new ReachError(
      "TOO_LARGE",
      `the entry's summary is ${bytes} bytes, and the limit is ${maxSummaryBytes}; move the rest to its content`,
    );
  }
  if (summary.includes("\0")) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      "the entry's summary holds a NUL character; keep such text in its content",
    );
  }
}

import fc from "fast-check";
import { expect, test } from "vitest";
import { attach, detach } from "./attachments.ts";

const key = fc.constantFrom("", "a", "0", "~", "~1", "a/b", "__proto__", "toJSON", "length");
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, 1, "text"),
    fc.uint8Array({ maxLength: 2 }),
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map(Object.fromEntries),
  ),
}));

test("bytes return to their places, and the sender's value is untouched", () => {
  const survives = (given) => {
    const before = JSON.stringify(given);
    const { rest, found } = detach("it", given, "INVALID_INPUT");
    const json = JSON.stringify(rest);
    expect(json).toBe(JSON.stringify(given, (_, member) => (member instanceof Uint8Array ? null : member)));
    expect(JSON.stringify(attach("it", JSON.parse(json), found, "INVALID_INPUT"))).toBe(before);
    expect(JSON.stringify(given)).toBe(before);
  };
  fc.assert(fc.property(value, survives), { seed: 7, numRuns: 300 });
});

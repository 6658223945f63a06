import { packPayload } from "@agent-reach/protocol";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { gistOf } from "./gist.ts";
import { areSame, likeness } from "./likeness.ts";

const now = Date.parse("2026-03-01T10:00:00Z");
const gist = (json, contextId?) => gistOf(json, { createdAt: now, contextId });
const same = (a, b, similarity?) => areSame(gist(JSON.stringify(a)), gist(JSON.stringify(b)), similarity);

describe("inputs are equal", () => {
  test.each([
    ["case", { ask: "Please REVIEW" }, { Ask: "please review" }],
    ["spacing", " please\treview\r\n this", "please review this\u00a0"],
    ["key order", { a: 1, b: { c: 2, d: 3 } }, { b: { d: 3, c: 2 }, a: 1 }],
    ["full-width forms and composed accents", "ＲＥＶＩＥＷ café", "review cafe\u0301"],
    ["an ISO time", { sent: "2026-03-01T10:00:00.123Z" }, { sent: "2020-01-02T11:30:00+02:00" }],
    ["a time in a text", "[10:00:01] check it at 2026-03-01 10:00.", "[10:00:02] check it at 2026-03-02 9:15 PM."],
    ["an HTTP date", new Date(now).toUTCString(), new Date(now + 5000).toUTCString()],
    ["a Chinese date", "2026年3月1日 10:00 请审核", "2026年3月2日 11:00 请审核"],
    ["an epoch under a key for a time", { createdAt: 1500000000 }, { createdAt: 1600000000000 }],
    ["the present epoch under any key", { n: now, s: now / 1000 + 0.5 }, { n: now + 40, s: now / 1000 + 1.5 }],
    ["the present epoch in a text", `retry (${now})`, `retry (${now + 900})`],
  ])("but for %s", (_, a, b) => expect(same(a, b)).toBe(true));

  test("whatever the case, spacing and key order of any object", () => {
    const words = fc.array(fc.stringMatching(/^[a-z]{1,8}$/), { maxLength: 6 });
    const property = fc.property(fc.dictionary(fc.stringMatching(/^[a-z]{1,6}$/), words), (fields) => {
      const written = (spell) => Object.entries(fields).map(([key, list]) => [key, spell(list)]);
      const neat = written((list) => list.join(" "));
      const loud = written((list) => ` ${list.join(" \n").toUpperCase()}`).reverse();
      return same(Object.fromEntries(neat), Object.fromEntries(loud));
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("inputs differ", () => {
  test.each([
    ["a counter", { n: 3 }, { n: 2 }],
    ["where numbers part", "1 23", "12 3"],
    ["the order of a list", [1, 2], [2, 1]],
    ["their nesting", [[1], 2], [1, [2]]],
    ["a time that is a bound", { since: "2026-03-01T10:00:00Z" }, { since: "2026-03-01T11:00:00Z" }],
    ["a time within a range", { range: [now, now + 1] }, { range: [now + 1, now + 2] }],
    ["a bound in a text", "orders after 2026-03-01 10:00", "orders after 2026-03-01 11:00"],
    ["the day to work on", { date: "2026-03-01" }, { date: "2026-03-02" }],
    ["a date in a path", "logs/2026-03-01/a.txt", "logs/2026-03-02/a.txt"],
    ["a number that only looks like an epoch", { order: 1234567890 }, { order: 1234567891 }],
    ["an id that is the present epoch", { orderId: now }, { orderId: now + 1 }],
  ])("in %s", (_, a, b) => expect(same(a, b)).toBe(false));

  test("in digits that a double cannot hold", () => {
    expect(areSame(gist('{"n":90071992547409931}'), gist('{"n":90071992547409932}'), undefined)).toBe(false);
  });

  test("in their context entry only if they are blank", () => {
    const across = (json) => areSame(gist(json, "one"), gist(json, "other"), 0.5);
    expect(["null", "{}", '{"ask":"revise"}'].map(across)).toEqual([false, false, true]);
  });

  test("in their blobs, whatever the similarity", () => {
    const blob = (digit) => ({ body: { case: "blob", value: { blob: { id: digit.repeat(64), size: 2 ** 26 } } } });
    const [a, again, b] = ["a", "a", "b"].map((digit) => gist(packPayload(blob(digit))));
    expect([areSame(a, again, undefined), areSame(a, b, 0.1)]).toEqual([true, false]);
  });
});

describe("a similarity", () => {
  const ask = "Could you please check the refund for the blue kettle once more";

  test.each([
    [ask, `${ask}, thanks`, "What is the weather going to be in Lisbon at the end of the week"],
    [
      "请再检查一次这个蓝色水壶的退款申请",
      "请再检查一次这个蓝色水壶的退款申请吧",
      "里斯本这个周末的天气会怎么样请告诉我",
    ],
  ])("joins rewordings and not other requests: %s", (text, reworded, other) => {
    expect([same(text, reworded), same(text, reworded, 0.9), same(text, other, 0.5)]).toEqual([false, true, false]);
  });

  test("never joins pages, and takes no account of shared keys", () => {
    expect(same({ ask, page: 1 }, { ask, page: 2 }, 0.1)).toBe(false);
    expect(same({ descriptionOfTheWork: "red" }, { descriptionOfTheWork: "blue" }, 0.5)).toBe(false);
  });

  test("does not join long texts for their common words", () => {
    const words = fc.sample(fc.stringMatching(/^[a-z]{3,9}$/), { seed: 1, numRuns: 2000 });
    const text = (seed) =>
      fc
        .sample(fc.nat(1999), { seed, numRuns: 20_000 })
        .map((at) => words[at])
        .join(" ");
    const one = text(2);
    expect([same(one, text(3), 0.7), same(one, `Again: ${one}`, 0.99)]).toEqual([false, true]);
  });

  test("is symmetric, from 0 to 1, and 1 for a text and itself", () => {
    const text = fc.string({ minLength: 2 });
    const property = fc.property(text, text, (a, b) => {
      const score = likeness(a, b);
      return score === likeness(b, a) && score >= 0 && score <= 1 && likeness(a, a) === 1;
    });
    fc.assert(property, { seed: 1 });
  });
});

test("a long run of combining marks is not sorted as a whole", () => {
  // Sorted, all of one kind would come before the first of the other.
  const { wording } = gist(JSON.stringify(`x${"\u0301\u0316".repeat(1000)}`));
  expect(wording.indexOf("\u0301")).toBeLessThan(32);
});

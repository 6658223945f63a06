import { Readable } from "node:stream";
import { JsonText } from "@agent-reach/sdk/verbatim";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { finderOf, pieceCharacters, readable } from "./finder.ts";
import { gistOf } from "./link.ts";
import { drawMermaid } from "./mermaid.ts";
import { describeTrail, followTrail } from "./trail.ts";
import { drawTree } from "./tree.ts";

const entry = (id, parents, json = "0", more = {}) => {
  return {
    id,
    parents,
    type: "note",
    author: "a",
    summary: "",
    content: new JsonText(json),
    createdAt: new Date(),
    ...more,
  };
};
const hidden = (id, parents) => ({ id, parents, hidden: true });
/** `parentsOf` gives an entry's parents by their numbers; any below 0 are dropped. */
const lineage = (length, parentsOf) =>
  Array.from({ length }, (_, n) =>
    entry(
      `e${n}`,
      [...new Set(parentsOf(n))].filter((p) => p >= 0).map((p) => `e${p}`),
    ),
  );
const linesOf = (links) => drawTree(links, gistOf).split("\n").slice(1);

describe("the tree", () => {
  test("has each entry once, with side branches indented and other parents as references", () => {
    const links = [
      entry("goal", [], "0", { summary: "a\u001b[2J\nb" }),
      entry("left", ["goal"], "null", { erasedAt: new Date() }),
      hidden("right", ["goal"]),
      entry("end", ["left", "right"], "18446744073709551617"),
    ];
    expect(linesOf(links)).toEqual([
      "○ #1    note  a       goal   a\\u001b[2J b",
      "├─● #2  note  a       left   (erased)",
      "● #3    -     -       right  (hidden)",
      "● #4    note  a       end    18446744073709551617  ← also #2",
    ]);
  });

  test("of a straight run 10,000 deep is not indented", () => {
    expect(linesOf(lineage(10_000, (n) => [n - 1])).filter((line) => /^[○●]/.test(line))).toHaveLength(10_000);
  });

  test.each([
    ["a run of diamonds", (n) => (n % 3 === 0 ? [n - 1, n - 2] : [n - (n % 3)]), 1],
    ["a comb", (n) => [n - 2 + (n % 2)], 1],
    ["a binary tree", (n) => [(n - 1) >> 1], 8],
  ])("of %s of 4,000 stays near the margin", (_, parentsOf, lanes) => {
    const lines = linesOf(lineage(4_000, parentsOf));
    expect(lines).toHaveLength(4_000);
    expect(Math.max(...lines.map((line) => line.search(/[○●]/)))).toBe(2 * lanes);
  });

  test("can be read back into the lineage that it was drawn from", () => {
    const picks = fc.array(fc.array(fc.integer({ min: 1, max: 6 }), { maxLength: 3 }), {
      minLength: 1,
      size: "medium",
    });
    const holds = fc.property(picks, (steps) => {
      const links = lineage(steps.length, (n) => steps[n].map((back) => n - back));
      const [ids, lastInLane, read] = [[], [], {}];
      for (const line of linesOf(links)) {
        const [, lanes, mark, id, references] = /^(.*)([○●]) #\d+ +note +a +(\S+)(.*)/.exec(line);
        const lane = lanes.length / 2;
        const joined = mark === "●" ? [lastInLane[lanes.endsWith("─") ? lane - 1 : lane]] : [];
        read[id] = [...joined, ...[...references.matchAll(/#(\d+)/g)].map(([, number]) => ids[number - 1])].sort();
        lastInLane[lane] = id;
        ids.push(id);
      }
      expect(ids).toHaveLength(links.length);
      expect(read).toEqual(Object.fromEntries(links.map(({ id, parents }) => [id, parents.toSorted()])));
    });
    fc.assert(holds, { seed: 4, numRuns: 50 });
  });
});

test("in Mermaid, users' text stays text", () => {
  const summary = '"] --> x\n<b>`#35;%%{init}$$ 报价 direction LR fa:fa-a \\n';
  expect(drawMermaid([hidden("end", ["gone"]), entry("b", ["end"], "0", { summary })], gistOf).split("\n  ")).toEqual([
    "flowchart TD",
    "classDef unread stroke-dasharray: 4 4",
    'e1["#40;hidden#41;<br>end"]:::unread',
    'e2["note by a<br>#34;#93; --#62; x #60;b#62;#96;#35;35#59;#37;#37;#123;init#125;#36;#8288;#36; 报价 direction#32;LR fa#58;#8288;fa-a #92;#8288;n<br>b"]',
    "e1 --> e2",
  ]);
});

describe("finding", () => {
  test.each([
    ["4200", '"it costs 4,200."'],
    ["4,200", '{"cost":4200}'],
    ["4200", "[1,4.2e3]"],
    ["4,200.50", "4200.5"],
    ["4200", '"共４２００元"'],
    ["4200", '"a\\n4\\u202f200kWh"'],
    ["4200 Euros", '"4,200\\neuros"'],
    ["0.5", '"about .50"'],
    ["-42", "-42"],
    ["200", "[4,200]"],
    ["200", '"100，200"'],
    ["电池", '"\\u7535\\u6c60"'],
    ["a.*(b", '"a.*(b"'],
    ["18446744073709551617", "18446744073709551617"],
    ["1234567890123456", '"1,234,567,890,123,456"'],
  ])("%s is in %s", (sought, json) => expect(finderOf(sought)(readable(json))).toBeDefined());

  test.each([
    ["42", "4200"],
    ["42", '"4,200 and 142 and 42.5 and 0.42"'],
    ["200", '"4,200"'],
    ["4200", "[4,200]"],
    ["-42", "42"],
    ["e", "4200"],
    ["4200", '"01a2b1a2-4200-7221-a430-6866de2fe471"'],
    ["a.c", '"abc"'],
    ["18446744073709551617", "18446744073709551616"],
  ])("%s is not in %s", (sought, json) => expect(finderOf(sought)(readable(json))).toBeUndefined());

  test("a passage spells its figures as the entry does", () => {
    expect(finderOf("4200")("From 1,000.0 to 4,200.00 in 2 years")).toBe("From 1,000.0 to 4,200.00 in 2 years");
  });

  test("a long text gives the same answers wherever it is cut into pieces", () => {
    const [phrase, part] = [finderOf("电 is 4200 euros"), finderOf("200")];
    for (let before = pieceCharacters - 30; before <= pieceCharacters; before++) {
      const text = readable(`"${" ".repeat(before)}\\u7535 is 4,200\\neuros"`);
      expect([phrase(text), part(text)]).toEqual([expect.stringContaining("电 is 4,200 euros"), undefined]);
    }
  });

  const trail = (links) => followTrail(Readable.from(links), "7", finderOf("7"));

  test("each entry that has it and no parent that does is an origin, with what casts doubt on that", async () => {
    const found = await trail([
      entry("first", [], "7"),
      entry("copy", ["first"], "0", { summary: "says 7" }),
      entry("gap", ["copy"]),
      entry("again", ["gap"], "7"),
      hidden("secret", []),
      entry("leak", ["secret"], "7"),
      entry("report", ["again", "leak"], "7"),
    ]);
    expect(found.carriers.map(({ id }) => id)).toEqual(["first", "copy", "again", "leak", "report"]);
    expect(found.origins.map(({ entry, earlier, unreadable }) => [entry.id, earlier?.id, unreadable?.id])).toEqual([
      ["first", undefined, undefined],
      ["again", "copy", undefined],
      ["leak", undefined, "secret"],
    ]);
    expect(found.carriers.filter(({ content }) => content)).toEqual([]);
    expect(describeTrail(found)).toMatch(/ancestor copy has it too.*hidden entry secret, which could be the true/s);
  });

  test("what is nowhere, or is empty, is an error", async () => {
    await expect(trail([hidden("a", []), entry("b", ["a"], "77")])).rejects.toThrow(
      "(1 read); it may be in the 1 hidden",
    );
    expect(() => finderOf(" ")).toThrow("--find is empty");
  });
});

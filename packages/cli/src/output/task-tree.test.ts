import stringWidth from "string-width";
import { expect, test } from "vitest";
import { drawTrace } from "./task-tree.ts";

const task = (taskId, more = {}, ...children) => ({
  ...{ kind: "task", capability: "work", state: "succeeded", taskId, agent: "x", attempts: 1 },
  ...{ createdAt: new Date(0), endedAt: new Date(100), children, ...more },
});
const part = (kind, more = {}) => ({ kind, state: "succeeded", children: [], ...more });
const used = (inputTokens, cost) => ({ inputTokens, outputTokens: 0, cost });
const failed = { state: "failed", error: { reason: "AGENT_LOST", message: "gone" } };
const linesOf = (tree, more = {}, all = false) => drawTrace({ tree, budgets: [], ...more }, all).split("\n");
const cellsOf = (line) => line.replace(/^[│├└─ ]+/, "").split(/ {2,}/);

test("a tree is drawn with its branches, times and errors", () => {
  const deep = task("d", { ...failed, attempts: 2, createdAt: new Date(9) });
  expect(linesOf([task("a", {}, task("b", { name: "first" }, deep), task("c")), task("e")])).toEqual([
    "TASK             STATE      AGENT  ATTEMPTS  START  TOOK   ID  NOTE",
    "work             succeeded  x      1         +0ms   100ms  a   -",
    "├─ first (work)  succeeded  x      1         +0ms   100ms  b   -",
    "│  └─ work       failed     x      2         +9ms   91ms   d   AGENT_LOST: gone",
    "└─ work          succeeded  x      1         +0ms   100ms  c   -",
    "work             succeeded  x      1         +0ms   100ms  e   -",
  ]);
});

test("usage has columns and a total; a budget is with its task, or below if it is the root's or a batch's", () => {
  const spent = { tokens: 30, cost: 0.3, tasks: 2 };
  const budgets = [
    { of: "batch", name: "monday", limit: { tasks: 9 }, spent },
    { of: "task", name: "a", limit: { tokens: 100, cost: 2 }, spent },
    { of: "task", name: "b", limit: { cost: 1 } },
  ];
  const usage = used(30, 0.1 + 0.2);
  const root = task("a", { usage, budget: budgets[1] }, task("b", { usage: used(10, 1e-7), budget: budgets[2] }));
  expect(linesOf([root], { usage, budgets })).toEqual([
    "TASK     STATE      AGENT  ATTEMPTS  START  TOOK   TOKENS  COST       ID  NOTE",
    "work     succeeded  x      1         +0ms   100ms  30      0.3        a   -",
    "└─ work  succeeded  x      1         +0ms   100ms  10      0.0000001  b   budget: cost 1",
    "",
    "usage   30 tokens in, 0 out, cost 0.3",
    "budget  2 of 9 tasks (batch monday)",
    "budget  30 of 100 tokens, cost 0.3 of 2",
  ]);
});

const until = new Date(0);
test.each([
  [part("step", { name: "draft", taken: "reused" }), "draft (step)", "reused"],
  [part("sleep", { sleepMs: 9e6, waitingFor: { until } }), "sleep 2h30m", "until 1970-01-01T00:00:00.000Z"],
  [part("question", { question: "Pay?", waitingFor: {} }), "question", '"Pay?"; waits for a person'],
  [part("question", { name: "ok", question: "Pay?", by: "finance" }), "ok (question)", '"Pay?"; answered by finance'],
  [part("decide", { capability: "review", verdict: "revise" }), "decide review", "verdict: revise"],
  [part("forEach", { name: "each", capability: "work", items: 0 }), "each (forEach work)", "0 items"],
  [task("t", { by: "finance", followsOn: true }), "work", "follows on; approved by finance"],
])("case %#: a node says what it is and what became of it", (node, label, note) => {
  const cells = cellsOf(linesOf([node])[1]);
  expect([cells[0], cells.at(-1)]).toEqual([label, note]);
});

test("10,000 items fold to the first, those that need a look, and one line that accounts for the rest", () => {
  const items = Array.from({ length: 10_000 }, (_, n) => task(`t${n}`, { name: `each[${n}]`, usage: used(1, 0.001) }));
  for (let n = 100; n < 107; n++) Object.assign(items[n], failed);
  items[5000].children = [task("inner", { ...failed, capability: "inner" })];
  Object.assign(items[9998], { state: "running", endedAt: undefined });
  const tree = [part("forEach", { name: "each", items: 12_000, children: items })];
  const rows = linesOf(tree, { usage: used(10_000, 10) }).slice(1, -2);
  expect(rows.map((row) => cellsOf(row)[0])).toEqual([
    "each (forEach)",
    ...[0, 100, 101, 102, 103, 104, 5000].map((n) => `each[${n}] (work)`),
    "inner",
    "each[9998] (work)",
    "… 9992 more (work)",
  ]);
  expect(cellsOf(rows[0]).at(-1)).toBe("12000 items: 9992 succeeded, 7 failed, 1 running");
  expect(cellsOf(rows.at(-1)).slice(-4)).toEqual(["9992", "9.992", "-", "9990 succeeded, 2 failed"]);
  expect(linesOf([{ ...tree[0], children: items.slice(0, 50) }], {}, true)).toHaveLength(52);
});

test("neither a workflow's own steps nor a task among many of another kind are folded", () => {
  const many = (more) => Array.from({ length: 30 }, (_, n) => task(`t${n}`, more));
  expect(linesOf([task("run", {}, ...many({ declared: true }))])).toHaveLength(32);
  const rows = linesOf([task("a", {}, ...many({}), task("b", { capability: "sum" }))]);
  expect(rows.slice(2).map((row) => cellsOf(row)[0])).toEqual(["work", "… 29 more (work)", "sum"]);
});

test("no text of a user's makes a line, moves a column, passes for a branch or acts on the terminal", () => {
  const texts = ["a\nb  c", "\u001b[2J\u009b1m\u202e", "└─ fake", "清洁工👩‍👩‍👧", "long".repeat(50_000)];
  const children = texts.map((text) =>
    task("id", {
      ...{ name: text, capability: text, agent: text, question: text, by: text, verdict: text },
      error: { reason: text, message: text },
    }),
  );
  const budgets = [{ of: "batch", name: texts.join(""), limit: { tasks: 1 } }];
  const lines = linesOf([task("id", {}, ...children)], { budgets });
  expect(lines).toHaveLength(texts.length + 4);
  expect(lines.join("")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  const rows = lines.slice(1, -2);
  expect(new Set(rows.map((row) => stringWidth(row.slice(0, row.indexOf("  id  "))))).size).toBe(1);
  expect(rows[3]).toMatch(/^├─ "└─ fake" /);
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThan(500);
});

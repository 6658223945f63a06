import { EventEmitter } from "node:events";
import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import { expect, onTestFinished, test, vi } from "vitest";
import { rowsOf } from "../output/task-tree.ts";
import { clipMiddle } from "../output/widths.ts";
import { frameOf } from "./frame.ts";
import { Screen } from "./screen.ts";
import { restMs } from "./tree-poll.ts";

const task = (name, state, ...children) => ({ kind: "task", name, capability: "工作", state, taskId: name, children });
const group = (at, state) =>
  task(`group ${at}`, "suspended", ...Array.from({ length: 10 }, (_, item) => task(`${at}.${item}`, state)));
const tree = [task("root", "suspended", group(0, "succeeded"), group(1, "running"), group(2, "failed"))];
const usage = { inputTokens: 1, outputTokens: 2, cost: 3 };
const sighting = { tree, usage, budgets: [], rows: rowsOf(tree), taskCount: 34, truncated: false, gist: "" };

test("a frame fits any window", () => {
  const text = "很长的句子没有空格 👨‍👩‍👧 and\u001b[1m words\n".repeat(4);
  const activityOf = () => ({ remark: "半", text });
  for (const width of [1, 2, 9, 30, 79, 200]) {
    for (const height of [1, 2, 3, 7, 24]) {
      const { lines } = frameOf({ sighting, trouble: undefined, text }, { width, colours: true, activityOf }, height);
      expect(lines.length).toBeLessThanOrEqual(height);
      for (const line of lines) expect(stringWidth(stripVTControlCharacters(line))).toBeLessThanOrEqual(width);
    }
  }
});

test("a low window keeps some of what runs and of what failed, under their parents, and counts the rest", () => {
  const { rows, lines } = frameOf({ sighting, trouble: undefined, text: "" }, { width: 80, colours: false }, 13);
  expect(rows.map(({ node }) => node.name).join()).toBe("root,group 1,1.0,1.1,1.2,group 2,2.0,2.1,2.2");
  expect(lines).toContain("… 25 more lines: 10 succeeded, 7 running, 7 failed, 1 suspended");
});

test("the deepest line that is unfinished, and its reason, are the last to go", () => {
  const message = `all 4 slots are busy, ${"and so on, ".repeat(8)}to the end`;
  let deep = { ...task("leaf", "queued"), waitingFor: { reason: "slot", message, nextStep: "wait" } };
  for (let level = 0; level < 6; level++) {
    const spared = task("item", "fell_back", task("try", "failed", task("inner", "failed")));
    deep = task(`level ${level}`, "suspended", task("done", "succeeded"), spared, deep, task("later", "pending"));
  }
  const scene = { sighting: { ...sighting, tree: [deep], rows: rowsOf([deep]) }, trouble: undefined, text: "" };
  for (const height of [3, 4, 8, 14, 30]) {
    const { rows, lines } = frameOf(scene, { width: 49, colours: false }, height);
    expect(rows.map(({ node }) => node.name)).toContain("leaf");
    expect(lines.join("\n")).toMatch(/queued[^$]*\nWaiting: leaf \(工作\): all 4 slots/);
    if (height >= 8) expect(lines.join(" ")).toContain(message);
  }
});

test("a long name keeps its start and its end", () => {
  expect([clipMiddle("orders.europe.create", 11), clipMiddle("orders", 11)]).toEqual(["order…reate", "orders"]);
});

test("only the lines that changed are written, and all of them after a resize", () => {
  const writes = [];
  const terminal = Object.assign(new EventEmitter(), { rows: 9, write: (text) => writes.push(text) });
  const screen = new Screen(terminal);
  const wordsFor = (...lines) => {
    writes.length = 0;
    screen.show(lines);
    return stripVTControlCharacters(writes.join(""));
  };
  const clock = vi.spyOn(performance, "now").mockReturnValue(1);
  onTestFinished(() => clock.mockRestore());
  expect([wordsFor("one", "two"), wordsFor("one", "three"), wordsFor("one", "three")]).toEqual(["onetwo", "three", ""]);
  terminal.emit("resize");
  expect(wordsFor("one", "three")).toBe("onethree");
  screen.close();
});

test("a large or slow tree is read less often", () => {
  expect([restMs(10, 5), restMs(10_000, 500), restMs(10, 2_000)]).toEqual([250, 5_000, 8_000]);
});

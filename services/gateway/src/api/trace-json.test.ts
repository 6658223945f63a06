import { expect, test } from "vitest";
import { traceJson } from "./trace-json.ts";

test("a large trace is written whole, and other work runs meanwhile", async () => {
  const node = (name, children = []) => ({ kind: "task", name, agent: undefined, createdAt: new Date(0), children });
  const many = Array.from({ length: 2000 }, (_, n) => node(`"}${n}`, n % 2 ? [] : [node("leaf")]));
  const shown = { traceId: "t", tree: [node("a", many), node("b")], truncated: false };
  let [turns, writing] = [0, true];
  const count = () => writing && setImmediate(() => count(turns++));
  count();
  const text = await traceJson({ ...shown, tasks: [{}, {}] });
  writing = false;
  expect(JSON.parse(text)).toEqual(JSON.parse(JSON.stringify({ ...shown, taskCount: 2 })));
  expect(turns).toBeGreaterThan(4);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { Waits } from "./waits.ts";

test("once its changes are sent, the router holds just the waits that are wanted", () => {
  const step = fc.record({
    action: fc.constantFrom("wait", "call", "leave", "end", "break", "send"),
    taskId: fc.constantFrom("a", "b"),
    needsAgent: fc.boolean(),
  });
  const property = fc.property(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
    const waits = new Waits();
    const waiting = new Set();
    const router = new Map();
    const send = () => {
      const changes = waits.takeChanges(1);
      for (const taskId of changes.unwaits) router.delete(taskId);
      for (const { taskId, needsAgent } of changes.waits) router.set(taskId, needsAgent || !!router.get(taskId));
    };
    for (const { action, taskId, needsAgent } of steps) {
      const waiter = { taskId, needsAgent: needsAgent || action === "call", ended: () => waiting.delete(waiter) };
      const leaver = [...waiting].find((other) => other.taskId === taskId && other.needsAgent === needsAgent);
      if (action === "wait" || action === "call") {
        if (action === "call") router.set(taskId, true);
        waiting.add(waiter);
        waits.add(taskId, waiter, action === "call");
      }
      if (action === "leave" && waiting.delete(leaver)) waits.remove(taskId, leaver);
      if (action === "end" && router.delete(taskId)) waits.settle({ taskId });
      if (action === "break") router.clear() ?? waits.reset();
      if (action === "send") send();
    }
    while (waits.hasChanges) send();
    const wanted = new Map();
    for (const { taskId, needsAgent } of waiting) wanted.set(taskId, needsAgent || !!wanted.get(taskId));
    expect(router).toEqual(wanted);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

import { expect, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { failureOf } from "../support/two-routers.ts";
import { $, type Scene, undoable, until, work } from "./workflow-scene.ts";

export function testScale(scene: Scene) {
  test("a run that waits for a person is parked, and its wide forEach is rejoined when it wakes", async () => {
    const steps = { each: work($("item"), { forEach: $("input") }), check: { ask: "Go on?", needs: ["each"] } };
    const { caller, host, started, nextQuestion } = await scene({ flow: { steps, output: $("steps.each.output") } });
    const run = await caller.submit("flow", upTo(300));
    const question = await nextQuestion();
    await until(async () => (await run.get({ payloads: false })).waitingFor?.message.includes("parked"));
    await host.answer(question.id, true);
    expect(await run.result()).toEqual(upTo(300));
    expect(started).toHaveLength(300);
    expect((await run.get()).attempts.slice(-2)).toMatchObject([{ outcome: "parked" }, { outcome: "succeeded" }]);
  });

  test("a forEach that fails midway compensates exactly the items that had succeeded", async () => {
    const each = undoable(`item ${$("item")}`, { forEach: $("input"), concurrency: 8 });
    const { caller, broken, started } = await scene({ flow: { steps: { each } } });
    broken.add("item 20");
    await failureOf(caller.call("flow", upTo(10_000)));
    const done = started.filter((name) => name.startsWith("item") && !broken.has(name));
    expect(done.length).toBeGreaterThanOrEqual(20);
    expect(new Set(started).size).toBe(started.length);
    expect(started.slice(done.length + 1).sort()).toEqual(done.map((name) => `undo ${name}`).sort());
  });

  test("a run that would compute for minutes holds up no other, and can be canceled", async () => {
    const steps = {
      first: work("first"),
      each: { needs: ["first"], forEach: $("input"), value: $("size(input.filter(other, other < item))") },
    };
    const { caller, childrenOf } = await scene({
      heavy: { steps },
      light: { steps: { one: { value: 1 } }, output: 1 },
    });
    const run = await caller.submit("heavy", upTo(15_000));
    await until(async () => (await childrenOf(run)).first?.state === "succeeded");
    expect(await caller.call("light")).toBe(1);
    expect(await run.cancel()).toBe("canceled");
  });
}

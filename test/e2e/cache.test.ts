import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { resultsOf, upTo } from "../support/fault-scenes.ts";
import { configure } from "../support/flow-scenes.ts";
import { aborted, collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();

async function cached(handler, cache = "1h") {
  const scene = await setUp();
  await configure(scene, { capability: "work", cache });
  const runs = [];
  await scene.serve({ work: (input, task) => handler(input, task, runs.push(task.id)) }, { onError() {} });
  const submitOnBoth = (count, input) =>
    Promise.all(upTo(count).map((n) => (n % 2 ? scene.host : scene.caller).submit("work", input)));
  return { ...scene, runs, submitOnBoth };
}

test("identical calls in flight share one run across routers, and later ones get its output", async () => {
  const finish = gate();
  const { caller, runs, submitOnBoth } = await cached((input, _task, run) =>
    finish.opened.then(() => `${input} ${run}`),
  );
  const handles = await submitOnBoth(40, "a");
  finish.open();
  expect(await resultsOf(handles)).toEqual(Array(40).fill("a 1"));
  expect(await handles.find(({ id }) => id !== runs[0]).get()).toMatchObject({ cachedFrom: runs[0], attempts: [] });

  expect(await caller.call("work", "a")).toBe("a 1");
  expect((await collect(caller.stream("work", "a"))).at(-1).data).toMatchObject({ state: "succeeded", output: "a 1" });
  expect(await caller.call("work", "b")).toBe("b 2");
  expect(await caller.call("work", "a", { agent: "worker" })).toBe("a 3");
});

test("an output is kept for the policy's time, and no longer once the policy is gone", async () => {
  const scene = await cached((_input, _task, run) => run, "200ms");
  await expect.poll(() => scene.caller.call("work")).toBe(2);
  await configure(scene, { capability: "work", cache: "1h" });
  expect([await scene.caller.call("work", 1), await scene.caller.call("work", 1)]).toEqual([3, 3]);
  await configure(scene, { capability: "work" });
  expect(await scene.caller.call("work", 1)).toBe(4);
});

test("a failure is shared with those in flight, and not kept", async () => {
  const finish = gate();
  const { caller, submitOnBoth } = await cached(async (_input, _task, run) => {
    await finish.opened;
    if (run === 1) throw new PermanentError("no");
    return run;
  });
  const handles = await submitOnBoth(4, "a");
  finish.open();
  for (const handle of handles)
    expect(await failureOf(handle.result())).toMatchObject({ reason: "HANDLER_FAILED", taskId: handle.id });
  expect(await caller.call("work", "a")).toBe(2);
});

test("canceling one call ends no other, whether it leads or follows", async () => {
  const { caller, runs, submitOnBoth } = await cached((_input, task, run) => (run === 1 ? aborted(task.signal) : run));
  const leader = await caller.submit("work", "a");
  await untilState(leader, "running");
  const [dropped, ...others] = await submitOnBoth(5, "a");
  expect((await dropped.get()).waitingFor).toMatchObject({ reason: "shared_run", taskIds: [leader.id] });
  await dropped.cancel();
  await leader.cancel();
  expect([await resultsOf(others), runs.length]).toEqual([[2, 2, 2, 2], 2]);
});

test("a handler that makes its own call again does not wait for itself", async () => {
  const { caller } = await cached((input, task, run) => (run === 1 ? task.call("work", input) : "inner"));
  expect(await caller.call("work", "a")).toBe("inner");
});

test("running a task again replaces the output that is kept", async () => {
  const { caller } = await cached((_input, _task, run) => run);
  const first = await caller.submit("work");
  expect([await first.result(), await caller.call("work")]).toEqual([1, 1]);
  expect([await (await caller.retry(first.id)).result(), await caller.call("work")]).toEqual([2, 2]);
});

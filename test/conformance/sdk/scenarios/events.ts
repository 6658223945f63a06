import { eventsOf, failureOf, holding, permanent, type Scenario } from "../scenario.ts";

const said = (events) =>
  events.filter(({ type }) => type !== "state").map(({ attempt, type, data }) => [attempt, type, data]);

export const events: Scenario[] = [
  {
    name: "a stream gives progress and deltas in order, by attempt, and then the output",
    async play({ caller, serve, expect }) {
      await serve({
        async talk(_, task) {
          await task.emit(`try ${task.attempt}`);
          if (task.attempt === 1) throw new Error("again");
          await task.progress({ done_so_far: 0.5 });
          await task.emit(null);
          return "said";
        },
      });
      const all = await eventsOf(caller.stream("talk"));
      expect(said(all).filter(([attempt]) => attempt === 2)).toEqual([
        [2, "delta", "try 2"],
        [2, "progress", { done_so_far: 0.5 }],
        [2, "delta", null],
      ]);
      expect(all.at(-1)).toMatchObject({ type: "state", data: { state: "succeeded", output: "said" } });
      expect(all.every(({ seq }, i) => i === 0 || seq > all[i - 1].seq)).toBe(true);
    },
  },
  {
    name: "a watch resumes after a seq",
    async play({ caller, serve, expect }) {
      await serve({
        async count(_, task) {
          for (const n of [1, 2, 3]) await task.emit(n);
        },
      });
      const task = await caller.submit("count");
      const { seq } = (await eventsOf(task.watch())).find(({ type }) => type === "delta");
      expect(said(await eventsOf(task.watch({ after: seq }))).map(([, , n]) => n)).toEqual([2, 3]);
    },
  },
  {
    name: "a failure ends a stream with an error, and a watch with an event",
    async play({ caller, serve, expect }) {
      await serve({ fail: () => Promise.reject(permanent("no", { code: "NO" })) });
      const { code, taskId } = await failureOf(eventsOf(caller.stream("fail")));
      expect(code).toBe("NO");
      const last = (await eventsOf((await caller.task(taskId)).watch())).at(-1);
      expect(last.data).toMatchObject({ state: "failed", error: { reason: "HANDLER_FAILED", code } });
    },
  },
  {
    name: "leaving a stream cancels its task",
    async play({ caller, serve, expect }) {
      const { started, handler } = holding();
      await serve({ hold: handler });
      const stream = await caller.stream("hold");
      await stream.next();
      const { aborted } = await started;
      await stream.stop();
      expect(await aborted).toMatchObject({ reason: "CANCELED" });
    },
  },
];

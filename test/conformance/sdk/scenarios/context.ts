import { failureOf, file, present, type Scenario } from "../scenario.ts";

export const context: Scenario[] = [
  {
    name: "an entry reads as it was written, in either SDK",
    async play({ caller, host, judge, expect }) {
      const described = { type: "decision", summary: "决定", tags: ["a"], project: "spring", retention: "transient" };
      const written = await caller.context.write({ chosen_one: 1 }, described);
      const held = present(await judge.context.get(written.id));
      expect(held).toMatchObject({ ...described, content: { chosen_one: 1 }, author: "the caller ✓" });
      expect(present(written)).toMatchObject(held);
      expect(present(await host.context.get(written.id))).toMatchObject(held);
      expect(await failureOf(caller.context.write(1, { parents: ["nowhere"] }))).toMatchObject({ reason: "NOT_FOUND" });
    },
  },
  {
    name: "one chain runs through a parent and its child",
    async play({ caller, host, serve, expect }) {
      async function parent(_, task) {
        await host.context.write("plan");
        const seen = [
          task.context.content,
          await task.call("child"),
          await task.call("carried", null, { context: null }),
        ];
        return { seen, last: (await host.context.write("result")).id };
      }
      await serve({ parent, carried: (_, task) => task.context?.id ?? "none" });
      const child = (_, task) => caller.context.write("finding").then(() => task.context.content);
      await serve({ child }, { name: "helper", on: caller });
      const task = await caller.submit("parent", null, { context: (await caller.context.write("goal")).id });
      const { seen, last } = await task.result();
      expect(seen).toEqual(["goal", "plan", "none"]);
      const chain = await caller.context.chain(last);
      expect(chain.map(({ content, author }) => `${author}: ${content}`)).toEqual([
        "the caller ✓: goal",
        "worker: plan",
        "helper: finding",
        "worker: result",
      ]);
      expect(chain.at(-1)).toMatchObject({ taskId: task.id, traceId: (await task.get()).traceId });
    },
  },
  {
    name: "an entry with an audience, and its files, reach only that",
    async play({ caller, serve, expect }) {
      const content = { offer: file("secret", "offer.txt", "text/plain") };
      const { id } = await caller.context.write(content, { visibleTo: ["trusted"] });
      for (const name of ["trusted", "other"]) {
        await serve(
          { [name]: (_, { context }) => (context.hidden ? `hidden ${context.id}` : context.content) },
          { name },
        );
      }
      expect(await caller.call("trusted", null, { context: id })).toEqual(content);
      expect(await caller.call("other", null, { context: id })).toBe(`hidden ${id}`);
    },
  },
];

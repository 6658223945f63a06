import { describe, expect, test } from "vitest";
import { useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ backoffMs: 1 });

describe("a step", () => {
  test("is not run again by a handler that runs again, and gives the same in both runs", async () => {
    const { caller, serve } = await scene();
    const seen = [];
    let runs = 0;
    await serve({
      async job(_, { step, sleep, attempt }) {
        seen.push(await Promise.all([step("a", () => ({ runs: ++runs, at: new Date(0) })), step("b", () => {})]));
        await sleep(1);
        if (attempt === 1) throw new Error("once");
      },
    });
    await caller.call("job");
    expect(seen).toEqual(Array(2).fill([{ runs: 1, at: "1970-01-01T00:00:00.000Z" }, null]));
  });
});

import { expect, test } from "vitest";
import { useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();

test("an apply makes a version, and one that changes nothing makes none", async () => {
  const { caller, host, serve } = await setUp();
  await serve({ work: () => "done" });
  const files = [{ name: "work.yaml", text: "kind: Policy\ncapability: work\ntimeout: 5s\n" }];
  expect(await caller.config.apply(files)).toEqual({
    version: 1,
    changes: [{ kind: "Policy", name: "work", action: "added", after: files[0].text }],
    warnings: [],
  });
  expect(await host.config.apply(files)).toMatchObject({ version: 1, changes: [] });
  expect(await host.config.history()).toMatchObject([{ version: 1, author: "tester" }]);
  expect(await caller.call("work")).toBe("done");
});

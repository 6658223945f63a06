// Wrong input at every door of one mesh. The tests build on each other's damage, so they run in order.
import { beforeAll, describe, expect, test } from "vitest";
import { testLimits } from "./mesh/limits.suite.ts";
import { testEveryRoute } from "./mesh/routes.suite.ts";
import { testEveryRpc } from "./mesh/rpcs.suite.ts";
import { isEmbedded, type Scene, startScene } from "./mesh/scene.ts";

let scene: Scene;
beforeAll(async () => {
  scene = await startScene();
});

describe("RPCs", () => testEveryRpc(() => scene));
describe("HTTP", () => testEveryRoute(() => scene));
// The embedded mesh holds its database, whose memory would hide that of the rest.
describe.skipIf(isEmbedded)("past a limit", () => testLimits(() => scene));

test("the mesh still works, in the namespace that took all this", async () => {
  const { mesh, troubles } = scene;
  await mesh.serve({ name: "newcomer", capabilities: { double: (n) => 2 * n } });
  const entry = await mesh.context.write({ type: "note", content: "afterwards" });
  expect(await mesh.call("double", 21, { context: entry.id })).toBe(42);
  expect((await mesh.context.search("afterwards")).entries).toMatchObject([{ id: entry.id }]);
  expect(troubles()).toEqual([]);
});

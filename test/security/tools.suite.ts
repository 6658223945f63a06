// mesh.tools(): what it offers to whom, and as whom its calls run.
import { AsyncResource } from "node:async_hooks";
import type { Tools } from "agent-reach";
import { test } from "vitest";
import type { Scene } from "./scene.ts";

const namesOf = (tools) => tools.map((tool) => tool.capability.name);
const echo = (input) => input;

export function testTools(scene: Scene) {
  test.concurrent("tools are what the token, the policies and the task's allow let through", async (context) => {
    const { expect } = context;
    const { admin, as } = await scene.namespace(context);
    const capabilities = { "order.get": echo, "order.create": echo, "mail.send": echo, "pay.out": echo };
    await admin.serve({ name: "shop", capabilities });
    await admin.config.apply([
      { name: "p.yaml", text: "kind: Policy\ncapability: order.create\ncallers: [clerk]" },
      { name: "w.yaml", text: "kind: Workflow\nname: order.flow\nsteps: { one: { call: order.get } }" },
    ]);
    const helper = await as("helper", { call: ["order.*", "mail.*"], serve: ["help"], read: ["agents"] }, 1);
    await helper.serve({ name: "helper", capabilities: { help: async () => namesOf(await helper.tools()) } });

    expect(namesOf(await helper.tools())).toEqual(["mail.send", "order.flow", "order.get"]);
    expect(namesOf(await helper.tools({ only: "order.*", except: ["*.flow"] }))).toEqual(["order.get"]);
    expect(await helper.tools({ only: [] })).toEqual([]);
    expect(namesOf(await (await as("clerk", { call: ["*.create"] })).tools())).toEqual(["order.create"]);
    expect(await admin.call("help", {}, { allow: ["mail.*", "pay.*"] })).toEqual(["mail.send"]);
    await expect(helper.tools({ only: "or*" })).rejects.toThrow("misplaced wildcard");
  });

  test.concurrent("a handler's tools act as its task, from any async context", async (context) => {
    const { expect } = context;
    const { admin } = await scene.namespace(context);
    const elsewhere = AsyncResource.bind((work) => work());
    let kept: Tools;
    await admin.serve({
      name: "worker",
      capabilities: {
        "text.upper": { description: "Shouts", input: { type: "string" }, handler: (text) => text.toUpperCase() },
        async think() {
          kept = await admin.tools({ only: "text.*", labels: { by: "model" } });
          return elsewhere(() => kept.call("text__upper", '{"input":"hi"}'));
        },
      },
    });
    const handle = await admin.submit("think");
    expect(await handle.result()).toBe("HI");
    const { tasks } = await admin.tasks({ capability: "text.upper" });
    expect(tasks).toMatchObject([{ parentId: handle.id, labels: { by: "model" } }]);
    expect(JSON.parse(JSON.stringify(kept))).toEqual([
      { name: "text__upper", description: "Shouts", parameters: expect.objectContaining({ required: ["input"] }) },
    ]);
    await expect(kept[0].call({ input: "late" })).rejects.toMatchObject({ reason: "CANCELED" });
    await expect(kept.call("text_upper")).rejects.toThrow('the nearest is "text__upper"');
  });
}

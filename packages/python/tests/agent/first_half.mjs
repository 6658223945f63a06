// The TypeScript twin of the handler in test_durable.py, which takes over the task that this begins.
import { connect } from "../../../../dist/index.js";

async function journey(input, task) {
  const drawn = await task.step("draw 签", () => ({ by: "node", file: Buffer.from("abc") }));
  const twice = [await task.call("count", input), await task.call("count", input)];
  const chosen = await task.call("count", null, { agent: "counter", project: "p" });
  await task.sleep(20);
  await task.sleep(1.5);
  const asked = await task.ask("Go on?", {
    schema: { type: "boolean" },
    approvers: ["a"],
    timeoutMs: 1,
    default: true,
  });
  const inside = await task.step("open", async () => [await task.call("count", input), await task.call("gate")]);
  return { drawn, twice, chosen, asked: asked.value, inside };
}

const mesh = await connect();
await mesh.serve({ name: "traveller", drainTimeoutMs: 0, capabilities: { journey } });
console.log("ready");

import { connect, PermanentError, ReachError } from "agent-reach";
import { noAnswer, runHandler, startMesh } from "agent-reach/testing";

declare module "agent-reach" {
  interface Capabilities {
    "text.length": { input: { text: string }; output: number };
  }
}

const letters: number = await runHandler((input, task) => task.call("text.length", input), null, {
  calls: { "text.length": (input, task) => input.text.length + task.attempt, "text.fixed": { text: "a" } },
  answers: [noAnswer],
});
console.log(letters);

const embedded = await startMesh();
const mesh = await connect({ url: embedded.url });
await mesh.serve({
  name: "counter",
  capabilities: {
    "text.length": async (input, task) => {
      if (task.attempt > 1) throw new PermanentError("once is enough");
      return input.text.length;
    },
  },
});
try {
  const length: number = await mesh.call("text.length", { text: "four" }, { timeoutMs: 1000 });
  console.log(length);
} catch (error) {
  if (error instanceof ReachError) console.log(error.reason, error.retryable);
}

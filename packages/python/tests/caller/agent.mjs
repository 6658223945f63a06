// A TypeScript agent for the Python caller's tests, in the namespace that REACH_NAMESPACE names.
import { once } from "node:events";
import { connect, PermanentError } from "../../../../dist/index.js";

const seen = new Map();
const describe = (value) =>
  value instanceof Blob ? [value.constructor.name, value.name, value.type] : value.constructor.name;

const mesh = await connect();
await mesh.serve({
  name: "node",
  tags: ["b", "a"],
  concurrency: 200,
  capabilities: {
    echo: (input) => input,
    kinds: (values) => values.map(describe),
    fail: () => {
      throw new PermanentError("no such order", { code: "NO_ORDER", details: { id: 7 } });
    },
    talk: async ({ words, hang }, task) => {
      task.progress({ of: words.length });
      for (const word of words) task.emit(word);
      if (hang) await once(task.signal, "abort");
      return words.join(" ");
    },
    hang: (_, task) => once(task.signal, "abort"),
    // Gives how many came before it on its ordering key.
    count: (_, { orderingKey }) => seen.set(orderingKey, (seen.get(orderingKey) ?? -1) + 1).get(orderingKey),
    relay: ({ capability, input, options }, task) => task.call(capability, input, options),
  },
});
console.log("ready");

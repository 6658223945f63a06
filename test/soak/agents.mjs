// The soak's agents, each with a connection of its own.
import { connect } from "agent-reach";

const capabilities = {
  echo: (n) => n,
  talk(n, task) {
    task.progress(n);
    task.emit(n);
    return n;
  },
  stumble: (n, { attempt }) => (attempt === 1 ? Promise.reject(new Error("once more")) : n),
  delegate: (n, task) => task.call("echo", n, { maxAttempts: 100 }),
};

for (let i = 0; i < Number(process.argv[2]); i++) {
  const mesh = await connect({ url: process.env.REACH_URL.split(",")[i % 2] });
  await mesh.serve({ name: "soaker", concurrency: 200, capabilities, onBroadcast() {}, onError() {} });
}
console.log("ready");

// An agent process, on the built SDK. It keeps its first five tasks that ask for it unfinished until SIGUSR2.
import { once } from "node:events";
import { connect } from "agent-reach";

const released = once(process, "SIGUSR2");
let holding = 0;

async function square({ n, hold }, task) {
  if (hold && task.attempt === 1 && holding++ < 5) {
    console.log(`holding ${task.id}`);
    task.signal.addEventListener("abort", () => console.log(`aborted ${task.id}`));
    await released;
  }
  return n * n;
}

const mesh = await connect();
const agent = await mesh.serve({ name: "squarer", concurrency: 50, capabilities: { square } });
console.log(`ready ${agent.id}`);

// An agent process, on the built SDK, that never closes anything itself. Its argument is JSON: options of `serve`,
// and `ownListener` for a SIGTERM listener of the program's.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect } from "agent-reach";

const { ownListener, ...options } = JSON.parse(process.argv[2]);

/** Ends on SIGUSR2, whatever its signal says. */
async function hold(_, task) {
  const released = once(process, "SIGUSR2");
  console.log(`holding ${task.id}`);
  await released;
  return "held";
}

/** Blocks the event loop until there is a file at this path. */
function block(path, task) {
  console.log(`blocking ${task.id}`);
  while (!existsSync(path)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  return task.attempt;
}

const mesh = await connect();
const agent = await mesh.serve({
  name: "holder",
  capabilities: { hold, block },
  onBroadcast: () => console.log("stuck in a broadcast") ?? new Promise(() => {}),
  onError: () => {},
  ...options,
});
if (ownListener) {
  process.once("SIGTERM", async () => {
    console.log(`left on ${await agent.closed}`);
    // Long enough for the idle connection to have closed.
    await new Promise((resolve) => setTimeout(resolve, 1_000));
    console.log(`cleaned up with ${await mesh.call("echo", "a call")}`);
    process.exitCode = 7;
  });
}
console.log(`ready ${agent.id}`);

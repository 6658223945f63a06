import { connect, ReachError } from "agent-reach";
import { runHandler, startMesh } from "agent-reach/testing";

const double = async (n) => n * 2;
const embedded = await startMesh();
const mesh = await connect({ url: embedded.url });
await mesh.serve({ name: "doubler", capabilities: { "number.double": double } });
const failure = await mesh.call("number.treble", 1).catch((error) => error);
console.log(
  JSON.stringify({
    called: await mesh.call("number.double", 21),
    alone: await runHandler(double, 4),
    reason: failure instanceof ReachError && failure.reason,
  }),
);
await mesh.close();
await embedded.close();

// Runs a mesh with the agent that the A2A compatibility kit expects, until Ctrl-C. docs/a2a.md has the method.
import { startMesh } from "agent-reach/testing";
import { serveKitAgent } from "./a2a-agent.mjs";

const mesh = await startMesh();
await serveKitAgent(await mesh.connect());
console.log(`ready; in the kit's folder, run: ./run_tck.py --sut-host ${mesh.gatewayUrl}/a2a/kit.scene`);
console.log(
  'Its webhook receiver listens on every interface: first set its host to "127.0.0.1" in tck/webhook/server.py.',
);

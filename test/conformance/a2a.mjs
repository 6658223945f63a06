// Runs a mesh with the agent that the A2A compatibility kit expects, until Ctrl-C. docs/a2a.md has the method.
import { parseArgs } from "node:util";
import { startMesh } from "agent-reach/testing";
import { serveKitAgent } from "./a2a-agent.mjs";

// The kit sends the very same message in many tests, and expects a new task each time. So either a plugin makes its
// ids unique, or with --forget the mesh forgets a message as soon as its task has ended.
const { forget } = parseArgs({ options: { forget: { type: "boolean" } } }).values;
const mesh = await startMesh({ limits: forget ? { idempotencyMs: 1 } : {} });
await serveKitAgent(await mesh.connect());
const plugin = forget ? "" : `PYTHONPATH="${import.meta.dirname}" PYTEST_PLUGINS=a2a_unique_ids `;
console.log(`ready; in the kit's folder, run: ${plugin}./run_tck.py --sut-host ${mesh.gatewayUrl}/a2a/kit.scene`);
console.log(
  'Its webhook receiver listens on every interface: first set its host to "127.0.0.1" in tck/webhook/server.py.',
);

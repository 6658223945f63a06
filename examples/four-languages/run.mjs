// `npm run demo:languages`: a TypeScript, a Python, a Go and a shell agent in one chain of calls, one trace and one
// chain of context.
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { startChild, untilReady } from "../../scripts/child.mjs";
import { pythonEnvOrExit } from "../../scripts/python-env.mjs";
import { buildGo } from "../go/build.mjs";
import { onStage } from "../stage.mjs";
import { profiler } from "./profiler.mjs";

const folder = fileURLToPath(new URL(".", import.meta.url));
const text =
  process.argv[2] ??
  "The tide rises, the tide falls. Boats wait for the tide, gulls wait for the boats, and the TIDE waits for nobody.";

await onStage({ folder, identity: "reader" }, async ({ mesh, url, reach }) => {
  console.error("Building the Go agent; the first time takes a minute or two...");
  const [go, python] = await Promise.all([buildGo(), pythonEnvOrExit()]);
  // As an installed package would, this puts `reach` on the PATH.
  const env = { ...python.env, PATH: `${folder}bin${delimiter}${python.env.PATH}`, REACH_URL: url };
  const agents = [
    ["python", "splitter.py"],
    [go.agent],
    ["reach", "exec", "--name", "shell-artist", "--capability", "chart.draw", "--", "sh", "draw.sh"],
  ].map(([command, ...args]) => startChild(command, args, { cwd: folder, env }));
  try {
    await Promise.all([mesh.serve(profiler(mesh)), ...agents.map((agent) => untilReady(agent, /^ready/m))]);
    const task = await mesh.submit("text.profile", { text });
    const { chart, entry } = await task.result();
    console.log(chart.join("\n"));
    await reach("trace", task.id);
    await reach("context", "chain", entry);
  } finally {
    await Promise.all(agents.map((agent) => agent.stop()));
  }
});

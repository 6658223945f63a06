// With no arguments, runs every check and test of the Python SDK. With some, runs them as a command in its environment.
import { startChild } from "./child.mjs";
import { pythonEnvOrExit, pythonPackage, runSteps } from "./python-env.mjs";

const linted = [
  "--config",
  "pyproject.toml",
  ".",
  "../../bench",
  "../../examples",
  "../../test/conformance/sdk",
  "../../test/interop",
  "../../test/observability",
];
/** It has a cluster of its own, and mostly waits for leases to run out. */
const faults = ["tests/agent/test_agent_faults.py"];
/** These mostly run other programs, one of them mypy with the cache that the checks have filled. */
const tooling = ["tests/testing", "tests/test_install.py"];
const pytest = ["pytest", "-q", "-p", "no:cacheprovider"];
/** One lane keeps little more than one core busy, so they run side by side. */
const lanes = [
  [[...pytest, ...[...faults, ...tooling].flatMap((path) => ["--ignore", path])]],
  [[...pytest, ...faults]],
  [
    ["ruff", "check", ...linted],
    ["ruff", "format", "--check", ...linted],
    ["python", "scripts/generate.py", "--check"],
    ["mypy"],
    [...pytest, ...tooling],
  ],
];

/** Every step runs, so that one failure does not hide another. Its output is printed whole when it ends. */
async function runLane(steps, env) {
  for (const [command, ...args] of steps) {
    const step = startChild(command, args, { cwd: pythonPackage, env });
    const { code } = await step.exited;
    process.stdout.write(step.output());
    if (code === 0) continue;
    console.error(`Failed: ${[command, ...args].join(" ")}`);
    process.exitCode = 1;
  }
}

const { env } = await pythonEnvOrExit();
const given = process.argv.slice(2);
if (given.length > 0) runSteps([given], env);
else await Promise.all(lanes.map((steps) => runLane(steps, env)));

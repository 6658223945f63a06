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
/** It has a cluster of its own, and mostly waits for leases to run out, so it runs beside all the rest. */
const faults = "tests/agent/test_agent_faults.py";
const rest = [
  ["ruff", "check", ...linted],
  ["ruff", "format", "--check", ...linted],
  ["python", "scripts/generate.py", "--check"],
  ["mypy"],
  ["pytest", "-q", "--ignore", faults],
];

async function runEverything(env) {
  const beside = startChild("pytest", ["-q", "-p", "no:cacheprovider", faults], { cwd: pythonPackage, env });
  runSteps(rest, env);
  const { code } = await beside.exited;
  process.stdout.write(beside.output());
  if (code === 0) return;
  console.error(`Failed: pytest ${faults}`);
  process.exitCode = 1;
}

const { env } = await pythonEnvOrExit();
const given = process.argv.slice(2);
if (given.length > 0) runSteps([given], env);
else await runEverything(env);

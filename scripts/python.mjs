// With no arguments, runs every check and test of the Python SDK. With some, runs them as a command in its environment.
import { spawnSync } from "node:child_process";
import { pythonEnvOrExit, pythonPackage } from "./python-env.mjs";

const linted = ["--config", "pyproject.toml", ".", "../../bench", "../../examples", "../../test/conformance/sdk"];
const everything = [
  ["ruff", "check", ...linted],
  ["ruff", "format", "--check", ...linted],
  ["python", "scripts/generate.py", "--check"],
  ["mypy"],
  ["pytest", "-q"],
];

const { env } = await pythonEnvOrExit();
const given = process.argv.slice(2);
// Every step runs, so that one failure does not hide another.
for (const [command, ...args] of given.length > 0 ? [given] : everything) {
  const options = { cwd: pythonPackage, env: { ...process.env, ...env }, stdio: "inherit" };
  const { status, error } = spawnSync(command, args, options);
  if (status === 0) continue;
  console.error(`Failed: ${[command, ...args].join(" ")}${error ? ` (${error.message})` : ""}`);
  process.exitCode = 1;
}

// With no arguments, runs every check and test of the Python SDK. With some, runs them as a command in its environment.
import { pythonEnvOrExit, runSteps } from "./python-env.mjs";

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
runSteps(given.length > 0 ? [given] : everything, env);

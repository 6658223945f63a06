// Type-checks and tests the Python adapters against the real frameworks. Arguments go to pytest, in place of both.
import { join } from "node:path";
import { pythonEnvOrExit, pythonPackage, runSteps } from "./python-env.mjs";

const adapters = ["autogen", "crewai", "langchain"].map((name) => `src/reach_mesh/${name}.py`);
const pytest = ["pytest", "-q", "tests/frameworks"];
// A cache of its own, since the usual environment has other versions of the same packages.
const mypy = ["mypy", "--cache-dir", ".mypy_cache/frameworks", ...adapters];

const { env } = await pythonEnvOrExit({ requirements: [join(pythonPackage, "requirements-frameworks.txt")] });
const given = process.argv.slice(2);
runSteps(given.length > 0 ? [[...pytest, ...given]] : [mypy, pytest], env);

// The virtual environments of the tests that need Python. Run as a program, it prints the usual one's `bin` folder.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { lock } from "proper-lockfile";
import { startChild } from "./child.mjs";

export const pythonPackage = fileURLToPath(new URL("../packages/python", import.meta.url));
export const devRequirements = join(pythonPackage, "requirements-dev.txt");

function findPython() {
  const command = process.env.PYTHON || "python3";
  const ask = "import sys; assert sys.version_info >= (3, 10); print(sys.executable); print(sys.version)";
  const { status, stdout } = spawnSync(command, ["-c", ask], { encoding: "utf8" });
  if (status === 0) return stdout.split("\n");
  const fault = status === null ? "was not found" : "is not Python 3.10 or later";
  throw new Error(`"${command}" ${fault}; install Python 3.10 or later, or set PYTHON to its path`);
}

async function run(command, args) {
  const child = startChild(command, args);
  if ((await child.exited).code !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${child.output()}`);
}

async function install(interpreter, folder, requirements) {
  console.error(`Installing Python packages in ${folder}...`);
  rmSync(folder, { recursive: true, force: true });
  const python = join(folder, "bin", "python");
  const files = requirements.flatMap((file) => ["--requirement", file]);
  if (spawnSync("uv", ["--version"]).status === 0) {
    await run("uv", ["venv", "--no-project", "--no-python-downloads", "--python", interpreter, folder]);
    await run("uv", ["pip", "install", "--python", python, ...files]);
  } else {
    await run(interpreter, ["-m", "venv", folder]);
    await run(python, ["-m", "pip", "install", "--no-compile", ...files]);
  }
}

/**
 * Makes, once for each interpreter and set of `requirements` files, an environment in the user's cache. Checkouts share
 * it, so the SDK is not installed there: give `env` to whatever runs `python`.
 */
export async function pythonEnv({ requirements = [devRequirements] } = {}) {
  const [interpreter, version] = findPython();
  const hash = createHash("sha256").update(interpreter).update(version);
  for (const file of requirements) hash.update(readFileSync(file));
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "agent-reach");
  const folder = join(cache, `python-${hash.digest("hex").slice(0, 16)}`);
  const complete = join(folder, "complete");
  if (!existsSync(complete)) {
    mkdirSync(cache, { recursive: true });
    const retries = { retries: 3000, factor: 1, minTimeout: 200 };
    const unlock = await lock(folder, { realpath: false, stale: 60_000, retries });
    try {
      if (!existsSync(complete)) await install(interpreter, folder, requirements);
      writeFileSync(complete, "");
    } finally {
      await unlock();
    }
  }
  const bin = join(folder, "bin");
  const env = {
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    PYTHONPATH: join(pythonPackage, "src"),
    // Container images often set it, and then every process that a test starts compiles all its imports again.
    PYTHONDONTWRITEBYTECODE: "",
  };
  return { bin, python: join(bin, "python"), env };
}

/** For a command, where a missing Python deserves a message and no stack. */
export function pythonEnvOrExit(options) {
  return pythonEnv(options).catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
}

/** Runs commands in the SDK's folder. Every one runs, so that one failure does not hide another. */
export function runSteps(steps, env) {
  for (const [command, ...args] of steps) {
    const options = { cwd: pythonPackage, env: { ...process.env, ...env }, stdio: "inherit" };
    const { status, error } = spawnSync(command, args, options);
    if (status === 0) continue;
    console.error(`Failed: ${[command, ...args].join(" ")}${error ? ` (${error.message})` : ""}`);
    process.exitCode = 1;
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log((await pythonEnvOrExit()).bin);

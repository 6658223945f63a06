// `npm run conformance:sdk`: the scenarios that every SDK must pass. See docs/sdk-conformance.md.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Command } from "commander";

const { driver, only } = new Command("npm run conformance:sdk --")
  .option("--driver <command>", "the shell command of another SDK's driver, to test in place of ours")
  .option("--only <pattern>", 'a regular expression for the tests to run, such as "calls typescript children:"')
  .parse()
  .opts();

const vitest = fileURLToPath(new URL("../../../node_modules/vitest/vitest.mjs", import.meta.url));
const args = [vitest, "run", "--project", "sdk-conformance", ...(only ? ["--testNamePattern", only] : [])];
// npm has left the folder in which the command was typed.
const env = { ...process.env, REACH_TEST_DRIVER: driver ? `cd "\${INIT_CWD:-.}" && ${driver}` : "" };
process.exitCode = spawnSync(process.execPath, args, { env, stdio: "inherit" }).status ?? 1;

#!/usr/bin/env node
import { CommanderError } from "commander";
import { reportFailure } from "./output/failure.ts";
import { flush } from "./output/streams.ts";
import { loadProgram } from "./program.ts";

const args = process.argv.slice(2);
// Read here because a usage error comes before any option is parsed. What follows `--` is a script's own.
const json = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined).includes("--json");

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  process.exit(error.code === "EPIPE" ? 0 : reportFailure(error, json));
});
process.stderr.on("error", () => {});
process.on("uncaughtException", (error) => process.exit(reportFailure(error, json)));

try {
  const program = await loadProgram(args[0]);
  await program.parseAsync(args, { from: "user" });
} catch (error) {
  const printedHelp = error instanceof CommanderError && (error.exitCode === 0 || error.code === "commander.help");
  process.exitCode = printedHelp ? error.exitCode && 2 : reportFailure(error, json);
}
await flush();
process.exit();

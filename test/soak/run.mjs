// `npm run soak`: looks for leaks in the services, the SDK and the stores.
import { Console } from "node:console";
import { Command, InvalidArgumentError } from "commander";
import { soak } from "./soak.mjs";

function atLeast(least) {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  };
}

const { json, ...options } = new Command("npm run soak --")
  .description("Runs a cluster idle, then under load with cut links, and fails unless memory and the stores level off.")
  .option("--idle-seconds <number>", "how long it idles first", atLeast(0), 60)
  .option("--tasks <number>", "how many tasks it runs", atLeast(100), 100_000)
  .option("--reconnects <number>", "how many connections its clients must make again", atLeast(0), 1000)
  .option("--json", "print the result as one line of JSON")
  .parse()
  .opts();

const progress = new Console(process.stderr);
const result = await soak(options, (heading, table) => {
  progress.log(heading);
  if (table) progress.table(table);
});

const { tasks, wrong, reconnects, leaks } = result;
const summary = `${tasks} tasks, ${wrong} of them wrong; ${reconnects} reconnects; ${leaks.length} leaks`;
console.log(json ? JSON.stringify(result) : [...leaks, summary].join("\n"));
process.exitCode = wrong > 0 || leaks.length > 0 ? 1 : 0;

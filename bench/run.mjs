// `npm run bench`: the mesh and BullMQ in turn, in one run, on the same Redis settings.
import { availableParallelism, cpus } from "node:os";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Command, InvalidArgumentError, Option } from "commander";
import { measure, setUps } from "./measure.mjs";
import { ratiosOf, tableOf } from "./report.mjs";
import { medians } from "./statistics.mjs";

const positive = (isValid, kind) => (text) => {
  if (isValid(Number(text)) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError(`Give a ${kind} above 0.`);
};
const duration = positive(Number.isFinite, "number");

const options = new Command("npm run bench --")
  .option("--json", "end with one line of JSON")
  .option(
    "--rounds <n>",
    "turns of each contender; medians are reported",
    positive(Number.isInteger, "whole number"),
    3,
  )
  .option("--seconds <n>", "length of the throughput load; the latency load takes half", duration, 6)
  .option("--warm-up <seconds>", "length of the load that is not measured", duration, 3)
  .addOption(new Option("--fsync <policy>", "Redis's appendfsync").choices(["everysec", "always"]).default("everysec"))
  .addOption(new Option("--only <contender...>", "leave out the others").choices(Object.keys(setUps)))
  .option("--against <folder>", 'another checkout, built, whose one-router runs too, as "other"')
  .option(
    "--node-flag <flag>",
    "for every Node process, with {name} replaced by its name; may be repeated",
    (flag, flags) => [...flags, flag],
    [],
  )
  .addHelpText(
    "after",
    "\nExample:\n  npm run bench -- --only one-router --rounds 1 --node-flag=--cpu-prof --node-flag=--cpu-prof-name={name}.cpuprofile",
  )
  .parse()
  .opts();

const contenders = Object.keys(setUps).filter((name) => options.only?.includes(name) ?? true);
const other = options.against && (await import(pathToFileURL(resolve(options.against, "bench/measure.mjs"))));
if (other) contenders.push("other");
const rounds = Object.fromEntries(contenders.map((name) => [name, []]));
for (let round = 0; round < options.rounds; round++) {
  // Each round starts with the next contender, so that a machine that drifts favours none.
  for (const turn of contenders.keys()) {
    const name = contenders[(round + turn) % contenders.length];
    const measuring = name === "other" ? other.measure("one-router", options) : measure(name, options);
    const result = await measuring.catch((error) => {
      console.error(`${name}: ${error.message}`);
      process.exit(1);
    });
    rounds[name].push(result);
    console.error(`round ${round + 1}, ${name}: ${result.callsPerSecond.toFixed(0)} calls/s`);
  }
}

const results = Object.fromEntries(contenders.map((name) => [name, medians(rounds[name])]));
const ratios = ratiosOf(results);
const machine = `${availableParallelism()} × ${cpus()[0]?.model}, Node ${process.version}`;
console.log(`\n${machine}; appendfsync ${options.fsync}; medians of ${options.rounds} × ${options.seconds} s\n`);
console.log(`${tableOf(results)}\n`);
for (const [name, ratio] of Object.entries(ratios)) if (ratio) console.log(`${name.padEnd(16)} ${ratio.toFixed(2)}`);
if (options.json) console.log(JSON.stringify({ ...ratios, machine, options, results, rounds }));

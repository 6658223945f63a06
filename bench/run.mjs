// `npm run bench`: the mesh and BullMQ in turn, in one run, on the same Redis settings.
import { availableParallelism, cpus } from "node:os";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Command, InvalidArgumentError, Option } from "commander";
import { loads } from "./loads.mjs";
import { measure, setUps, takesEveryLoad } from "./measure.mjs";
import { ratiosOf, tableOf } from "./report.mjs";
import { measureStart, startRows } from "./start/measure.mjs";
import { medians } from "./statistics.mjs";

const positive = (isValid, kind) => (text) => {
  if (isValid(Number(text)) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError(`Give a ${kind} above 0.`);
};
const duration = positive(Number.isFinite, "number");
const count = positive(Number.isInteger, "whole number");
const loadNames = [...Object.keys(loads), "start"];

const options = new Command("npm run bench --")
  .option("--json", "end with one line of JSON")
  .option("--rounds <n>", "turns of each contender; medians are reported", count, 3)
  .option("--seconds <n>", "length of the calls and of the streams; lone calls take half", duration, 8)
  .option("--warm-up <seconds>", "length of the load that is not measured", duration, 6)
  .option("--tasks <n>", "size of the bulk load", count, 100_000)
  .addOption(new Option("--fsync <policy>", "Redis's appendfsync").choices(["everysec", "always"]).default("everysec"))
  .addOption(new Option("--only <contender...>", "who takes part").choices(Object.keys(setUps)).default(takesEveryLoad))
  .addOption(new Option("--loads <load...>", "what is measured").choices(loadNames).default(loadNames))
  .option("--against <folder>", 'another checkout, built, whose one-router runs too, as "other"')
  .option(
    "--node-flag <flag>",
    "for every Node process, with {name} replaced by its name; may be repeated",
    (flag, flags) => [...flags, flag],
    [],
  )
  .addHelpText(
    "after",
    "\nExample:\n  npm run bench -- --only one-router --loads calls --rounds 1 --node-flag=--cpu-prof --node-flag=--cpu-prof-name={name}.cpuprofile",
  )
  .parse()
  .opts();

const other = options.against && (await import(pathToFileURL(resolve(options.against, "bench/measure.mjs"))));
const machine = `${availableParallelism()} × ${cpus()[0]?.model}, Node ${process.version}`;
console.log(`${machine}; appendfsync ${options.fsync}; medians of ${options.rounds} rounds`);

async function takeTurns(load, contenders) {
  const rounds = Object.fromEntries(contenders.map((name) => [name, []]));
  for (let round = 0; round < options.rounds; round++) {
    // Each round starts with the next contender, so that a machine that drifts favours none.
    for (const turn of contenders.keys()) {
      const name = contenders[(round + turn) % contenders.length];
      const measuring = name === "other" ? other.measure("one-router", options, load) : measure(name, options, load);
      const result = await measuring.catch((error) => {
        console.error(`${name}: ${error.message}`);
        process.exit(1);
      });
      rounds[name].push(result);
      const [[figure, label]] = Object.entries(loads[load].rows);
      console.error(`round ${round + 1}, ${name}: ${result[figure].toFixed(0)} ${label}`);
    }
  }
  return rounds;
}

const [rounds, results] = [{}, {}];
for (const load of options.loads) {
  if (load === "start") {
    results.start = await measureStart(options);
    console.log(`\n${tableOf(results.start, startRows)}`);
    continue;
  }
  const contenders = options.only.filter((name) => load === "calls" || takesEveryLoad.includes(name));
  if (other) contenders.push("other");
  if (contenders.length === 0) continue;
  rounds[load] = await takeTurns(load, contenders);
  results[load] = Object.fromEntries(contenders.map((name) => [name, medians(rounds[load][name])]));
  console.log(`\n${tableOf(results[load], loads[load].rows)}`);
}

const ratios = ratiosOf(results);
console.log(
  `\n${Object.entries(ratios)
    .map(([name, ratio]) => `${name.padEnd(22)}${ratio.toFixed(2)}`)
    .join("\n")}`,
);
if (options.json) console.log(JSON.stringify({ ...ratios, machine, options, results, rounds }));

// `npm run bench:context`: the context hub on Postgres, through the SDK and a router. It fails if a figure misses.
import { availableParallelism, cpus } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { measureLineages } from "./lineages.mjs";
import { chainLength } from "./load.mjs";
import { measurePayload } from "./payload.mjs";
import { measureReads } from "./reads.mjs";
import { onStage } from "./stage.mjs";
import { measureDemo } from "./tokens.mjs";
import { measureWrites } from "./writes.mjs";

/** Each gives figures: `{ name, value }`, with `atMost` or `atLeast` if it has a bound. */
const parts = {
  reads: measureReads,
  writes: measureWrites,
  lineages: measureLineages,
  payload: measurePayload,
  tokens: measureDemo,
};

const multipleOf = (step) => (text) => {
  if (Number(text) > 0 && Number(text) % step === 0) return Number(text);
  throw new InvalidArgumentError(`Give a ${step === 1 ? "whole number" : `multiple of ${step}`} above 0.`);
};

const options = new Command("npm run bench:context --")
  .option("--json", "end with one line of JSON")
  .addOption(new Option("--only <part...>", "leave out the others").choices(Object.keys(parts)))
  .option("--small <entries>", "reads: the size of the small hub", multipleOf(chainLength), 100_000)
  .option("--large <entries>", "reads: the size of the large hub", multipleOf(chainLength), 1_000_000)
  .option("--samples <n>", "reads: of each kind at each size; medians are reported", multipleOf(1), 300)
  .option("--batch <entries>", "writes: entries in one round", multipleOf(1), 10_000)
  .option("--rounds <n>", "writes and lineages: turns of each; medians are reported", multipleOf(1), 7)
  .option("--depth <entries>", "lineages: the deeper one; the other is a tenth", multipleOf(10), 10_000)
  .option("--width <parents>", "lineages: the wider one; the other is a tenth", multipleOf(10), 1_000)
  .option("--payload-mib <n>", "payload: the size of the input, and of the output", multipleOf(1), 64)
  .option("--warm-up <seconds>", "payload: small calls first run for twice this long", multipleOf(1), 3)
  .option(
    "--node-flag <flag>",
    "for each service, with {name} replaced by its name; may be repeated",
    (flag, flags) => [...flags, flag],
    [],
  )
  .addHelpText("after", "\nExample:\n  npm run bench:context -- --only reads --small 1000 --large 10000")
  .parse()
  .opts();

function lineOf({ name, value, atMost, atLeast, missed }) {
  const bound = (atMost && `at most ${atMost}`) ?? (atLeast && `at least ${atLeast}`) ?? "";
  const shown = value.toFixed(value >= 100 || Number.isInteger(value) ? 0 : 2);
  return `  ${name.padEnd(48)}${shown.padStart(10)}  ${bound}${missed ? ": MISSED" : ""}`.trimEnd();
}

const machine = `${availableParallelism()} × ${cpus()[0]?.model}, Node ${process.version}`;
console.log(machine);
const results = {};
for (const part of options.only ?? Object.keys(parts)) {
  const figures = await onStage((stage) => parts[part](stage, options), options);
  results[part] = figures.map((figure) => ({
    ...figure,
    missed: figure.value > figure.atMost || figure.value < figure.atLeast,
  }));
  console.log(`\n${part}\n${results[part].map(lineOf).join("\n")}`);
}
const passed = !Object.values(results).some((figures) => figures.some(({ missed }) => missed));
if (options.json) console.log(JSON.stringify({ passed, machine, options, results }));
process.exitCode = passed ? 0 : 1;

// A benchmark made of parts. Each gives figures: `{ name, value }`, with `atMost` or `atLeast` if it has a bound.
import { availableParallelism, cpus } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";

export const multipleOf = (step) => (text) => {
  if (Number(text) > 0 && Number(text) % step === 0) return Number(text);
  throw new InvalidArgumentError(`Give a ${step === 1 ? "whole number" : `multiple of ${step}`} above 0.`);
};

export function commandFor(script, parts) {
  return new Command(`npm run ${script} --`)
    .option("--json", "end with one line of JSON")
    .addOption(new Option("--only <part...>", "leave out the others").choices(Object.keys(parts)))
    .option(
      "--node-flag <flag>",
      "for each service, with {name} replaced by its name; may be repeated",
      (flag, flags) => [...flags, flag],
      [],
    );
}

function lineOf({ name, value, digits, atMost, atLeast, missed }) {
  const bound = (atMost && `at most ${atMost}`) ?? (atLeast && `at least ${atLeast}`) ?? "";
  const shown = value.toFixed(digits ?? (value >= 100 || Number.isInteger(value) ? 0 : 2));
  return `  ${name.padEnd(58)}${shown.padStart(10)}  ${bound}${missed ? ": MISSED" : ""}`.trimEnd();
}

/**
 * Gives each part `atEnd`, to name what must be stopped after it. What `summaryOf` makes of all the figures is printed
 * after them. The process fails if a figure misses its bound.
 */
export async function runParts(parts, options, measure, summaryOf) {
  const machine = `${availableParallelism()} × ${cpus()[0]?.model}, Node ${process.version}`;
  console.log(machine);
  const results = {};
  for (const name of options.only ?? Object.keys(parts)) {
    const endings = [];
    try {
      const figures = await measure(parts[name], (ending) => endings.unshift(ending));
      results[name] = figures.map((figure) => ({
        ...figure,
        missed: figure.value > figure.atMost || figure.value < figure.atLeast,
      }));
    } finally {
      for (const ending of endings) await ending();
    }
    console.log(`\n${name}\n${results[name].map(lineOf).join("\n")}`);
  }
  if (summaryOf) console.log(`\n${summaryOf(results)}`);
  const passed = !Object.values(results).some((figures) => figures.some(({ missed }) => missed));
  if (options.json) console.log(JSON.stringify({ passed, machine, options, results }));
  process.exitCode = passed ? 0 : 1;
}

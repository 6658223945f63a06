// `npm run bench:routing`: how well each strategy chooses, and how well capabilities are found from plain words.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Option } from "commander";
import { commandFor, multipleOf, runParts } from "../parts.mjs";
import { measureFailFast } from "./fail-fast.mjs";
import { measureFinding, withFindingOptions } from "./find.mjs";
import { measureLatency } from "./latency.mjs";
import { strategies } from "./stage.mjs";
import { measureSuccess } from "./success.mjs";

const parts = { success: measureSuccess, "fail-fast": measureFailFast, latency: measureLatency, find: measureFinding };
const names = Object.keys(strategies);

const command = withFindingOptions(commandFor("bench:routing", parts))
  .argument("[folder]", "find: ToolE's tools.json, examples.jsonl and dev.jsonl")
  .option("--seeds <n>", "trials of each strategy; the median and the worst are reported", multipleOf(1), 20)
  .addOption(new Option("--strategies <name...>", "leave out the others").choices(names).default(names))
  .addHelpText("after", "\nExample:\n  npm run bench:routing -- ./toole --strategies adaptive --seeds 5")
  .parse();

// npm runs a script in the package's folder, and not where it was typed.
const typed = (path) => path && resolve(process.env.INIT_CWD ?? "", path);
const options = { ...command.opts(), toole: typed(command.args[0]), requests: typed(command.opts().requests) };
if (options.toole ? !existsSync(join(options.toole, "tools.json")) : options.only?.includes("find")) {
  command.error("The part find needs a folder that holds tools.json, given before the options.");
}
if (!options.toole && !options.only) {
  console.log("With no folder, the part find is left out.");
  options.only = Object.keys(parts).filter((part) => part !== "find");
}

await runParts(parts, options, (part, atEnd) => part(atEnd, options));

// `npm run bench:routing`: how well each strategy chooses, and how well capabilities are found from plain words.
import { Option } from "commander";
import { commandFor, multipleOf, runParts } from "../parts.mjs";
import { measureFailFast } from "./fail-fast.mjs";
import { measureLatency } from "./latency.mjs";
import { strategies } from "./stage.mjs";
import { measureSuccess } from "./success.mjs";

const parts = { success: measureSuccess, "fail-fast": measureFailFast, latency: measureLatency };
const names = Object.keys(strategies);

const options = commandFor("bench:routing", parts)
  .option("--seeds <n>", "trials of each strategy; the median and the worst are reported", multipleOf(1), 20)
  .addOption(new Option("--strategies <name...>", "leave out the others").choices(names).default(names))
  .addHelpText("after", "\nExample:\n  npm run bench:routing -- --only success --strategies adaptive --seeds 5")
  .parse()
  .opts();

await runParts(parts, options, (part, atEnd) => part(atEnd, options));

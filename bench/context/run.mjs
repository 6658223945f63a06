// `npm run bench:context`: the context hub on Postgres, through the SDK and a router. It fails if a figure misses.
import { commandFor, multipleOf, runParts } from "../parts.mjs";
import { measureLineages } from "./lineages.mjs";
import { chainLength } from "./load.mjs";
import { measurePayload } from "./payload.mjs";
import { measureReads } from "./reads.mjs";
import { startStage } from "./stage.mjs";
import { measureDemo } from "./tokens.mjs";
import { measureWrites } from "./writes.mjs";

const parts = {
  reads: measureReads,
  writes: measureWrites,
  lineages: measureLineages,
  payload: measurePayload,
  tokens: measureDemo,
};

const options = commandFor("bench:context", parts)
  .option("--small <entries>", "reads: the size of the small hub", multipleOf(chainLength), 100_000)
  .option("--large <entries>", "reads: the size of the large hub", multipleOf(chainLength), 1_000_000)
  .option("--samples <n>", "reads: of each kind at each size; medians are reported", multipleOf(1), 300)
  .option("--batch <entries>", "writes: entries in one round", multipleOf(1), 10_000)
  .option("--rounds <n>", "writes and lineages: turns of each; medians are reported", multipleOf(1), 7)
  .option("--depth <entries>", "lineages: the deeper one; the other is a tenth", multipleOf(10), 10_000)
  .option("--width <parents>", "lineages: the wider one; the other is a tenth", multipleOf(10), 1_000)
  .option("--payload-mib <n>", "payload: the size of the input, and of the output", multipleOf(1), 64)
  .option("--warm-up <seconds>", "payload: small calls first run for twice this long", multipleOf(1), 3)
  .addHelpText("after", "\nExample:\n  npm run bench:context -- --only reads --small 1000 --large 10000")
  .parse()
  .opts();

await runParts(parts, options, async (part, atEnd) => part(await startStage(atEnd, options), options));

// `npm run bench:workflows`: what a workflow adds to the tasks that it runs, and what runs that wait cost other work.
import { commandFor, multipleOf, runParts } from "../parts.mjs";
import { measureFanOut } from "./fan-out.mjs";
import { measureWaiting } from "./waiting.mjs";

const parts = { "fan-out": measureFanOut, waiting: measureWaiting };

const options = commandFor("bench:workflows", parts)
  .option("--items <n>", "fan-out: tasks in one round", multipleOf(1), 10_000)
  .option("--runs <n>", "waiting: runs that wait for a person", multipleOf(1), 10_000)
  .option("--seconds <n>", "waiting: length of one load", multipleOf(0.25), 1)
  .option("--idle-seconds <n>", "waiting: time with no load; the reconciler comes once a minute", multipleOf(1), 60)
  .option("--rounds <n>", "turns of each side; medians are reported", multipleOf(1), 21)
  .addHelpText("after", "\nExample:\n  npm run bench:workflows -- --only fan-out --items 1000")
  .parse()
  .opts();

await runParts(parts, options, (part, atEnd) => part(atEnd, options));

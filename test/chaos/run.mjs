// `npm run chaos`: a real cluster under load and faults, judged by its callers' and handlers' own logs.
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { check } from "./check/check.mjs";
import { Evidence } from "./check/evidence.mjs";
import { Cluster } from "./cluster.mjs";
import { faultKindsOf } from "./faults/schedule.mjs";
import { layoutOf, usualLeaseMs } from "./layout.mjs";
import { lanes } from "./load/lanes.mjs";
import { followLogs, now, openLog } from "./log.mjs";
import { describeRun, summarize } from "./report.mjs";
import { playScenario } from "./scenario.mjs";

/** The checker holds every task in memory, at about 1.3 KB each. */
const maxTasks = 1_000_000;
const usualRate = 800;

const wholeNumber = (least, most) => (text) => {
  if (/^\d+$/.test(text) && text >= least && text <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

const command = new Command("npm run chaos --")
  .description("Runs a cluster under load and faults, and checks that no work is lost, stuck or run against the rules.")
  .option("--seconds <n>", "how long the load and the faults go on", wholeNumber(1, 86_400), 60)
  .option(
    "--seed <n>",
    "decides the faults and the tasks (default: a random one)",
    wholeNumber(0, Number.MAX_SAFE_INTEGER),
  )
  .option(
    "--rate <n>",
    `tasks a second, at most (default: ${usualRate}, or less in a long run)`,
    wholeNumber(1, 100_000),
  )
  .addOption(
    new Option("--rolling", "in place of faults, restart every service in turn, which no caller may notice").conflicts([
      "gap",
      "faults",
    ]),
  )
  .addOption(
    new Option("--stores <layout>", "replicates all three servers, with Redis under Sentinel or as a Cluster")
      .choices(["single", "sentinel", "cluster"])
      .default("single"),
  )
  .option("--lease <ms>", "an agent's lease; other timeouts follow it", wholeNumber(2_000, 60_000), usualLeaseMs)
  .option(
    "--gap <ms>",
    "the mean time between faults (default: 3000, or less in a short run)",
    wholeNumber(500, 3_600_000),
  )
  .option("--patience <seconds>", "how long work may take to end after the faults", wholeNumber(1, 3_600), 90)
  .addOption(new Option("--only <lane...>", "leave out the other kinds of work").choices(Object.keys(lanes)))
  .option("--faults <kind...>", "leave out the other kinds of fault")
  .option("--keep", "keep the logs even if the run passes")
  .option("--json", "end with one line of JSON")
  .addHelpText("after", "\nExample:\n  npm run chaos -- --seconds 600 --stores sentinel --seed 1 --json")
  .parse();
const given = command.opts();
const layout = layoutOf({ ...given, leaseMs: given.lease });
const possible = Object.keys(lanes).filter((lane) => lanes[lane].needs?.(layout) ?? true);
const options = {
  seed: randomInt(2 ** 32),
  rate: Math.min(usualRate, Math.floor(maxTasks / given.seconds)),
  only: possible,
  ...given,
};
const { seed, seconds, rate } = options;
for (const lane of options.only) {
  if (!possible.includes(lane))
    command.error(`error: ${lane} is no lane of this layout, which has ${possible.join(", ")}`);
}
const kinds = faultKindsOf(layout).map(({ kind }) => kind);
for (const kind of options.faults ?? []) {
  if (!kinds.includes(kind)) command.error(`error: ${kind} is no fault of this layout, which has ${kinds.join(", ")}`);
}
if (seconds * rate > maxTasks) {
  command.error(`error: ${seconds} s at ${rate} tasks a second is over ${maxTasks} tasks; lower --seconds or --rate`);
}

const began = now();
const say = (text) => console.error(`${((now() - began) / 1000).toFixed(1).padStart(6)} s  ${text}`);
// The mesh of this run is its own: nothing that is set for another may reach it.
for (const name of Object.keys(process.env)) if (/^REACH_(?!LOG_LEVEL$)/.test(name)) delete process.env[name];

const folder = mkdtempSync(join(tmpdir(), "reach-chaos-"));
const log = openLog(folder, "harness");
const cluster = new Cluster(layout, { folder, log });
const evidence = new Evidence();
const catchUp = followLogs(folder, (entry, writer) => evidence.add(entry, writer));
say(`seed ${seed}; the logs are in ${folder}`);

// Ctrl-C arrives twice, from the terminal and from npm, so the handlers stay.
const interrupted = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => resolve({ signal }));
});
const played = playScenario(options, { layout, cluster, folder, log, say, evidence, catchUp }).then(
  () => ({}),
  (error) => ({ error: error.message }),
);
let { signal, error } = await Promise.race([played, interrupted]);
await cluster.stop();
if (signal) {
  if (!options.keep) rmSync(folder, { recursive: true });
  say(`stopped by ${signal}, with nothing checked`);
  process.exit(128 + constants.signals[signal]);
}

await catchUp();
// Logs that were cut short would show work as stuck that never had its chance.
const findings = check(evidence).filter(({ rule }) => !error || rule === "crash");
const figures = summarize(evidence, findings);
const idle = options.only.filter((lane) => !figures.successesByLane[lane]);
if (idle.length > 0) error ??= `no task succeeded in: ${idle.join(", ")}; the run proves nothing of them`;

const passed = !error && findings.length === 0;
const logs = passed && !options.keep ? undefined : folder;
if (!logs) rmSync(folder, { recursive: true });
const summary = { ...figures, seed, seconds, error, logs };
const text = [describeRun(summary, findings), ...(options.json ? [JSON.stringify(summary)] : [])].join("\n");
// After an error, faults that are still to come would keep this process alive.
process.stdout.write(`${text}\n`, () => process.exit(passed ? 0 : 1));

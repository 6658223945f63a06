// A caller's process. It sends work until SIGUSR2, and then waits for what it has sent.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "agent-reach";
import { now, openLog } from "../log.mjs";
import { seeded } from "../random.mjs";
import { HttpCaller } from "./http-caller.mjs";
import { Jobs } from "./jobs.mjs";
import { lanes } from "./lanes.mjs";

const tickMs = 20;
/** How much unused time a lane that was held up may make up for. */
const catchUpMs = 1_000;

const { name, folder, url, seed, rate, only, gateways } = JSON.parse(process.argv[2]);
const log = openLog(folder, name);
const jobs = new Jobs(await connect({ url, identity: name }), log);
const overHttp = gateways.length > 0 && new Jobs(await HttpCaller.behindBalancer(gateways), log);
let sending = true;
process.on("SIGUSR2", () => (sending = false));

async function drive(lane) {
  const { tasks, share, width, run } = lanes[lane];
  const gapMs = (1000 * tasks) / (rate * share);
  const open = new Set();
  let turns = 0;
  for (let due = now(); sending; await sleep(tickMs)) {
    for (due = Math.max(due, now() - catchUpMs); due <= now() && open.size < width; due += gapMs) {
      const turnName = `${lane}.${name}.${++turns}`;
      const random = seeded(seed, turnName);
      const turn = run({ jobs, overHttp, seed, name: turnName, random }).then(() => open.delete(turn));
      open.add(turn);
    }
  }
  await Promise.all(open);
}

console.log("ready");
await Promise.all(only.map(drive));
log("finished");

// All six services, with instances attached and nothing to do.
import { setTimeout as sleep } from "node:timers/promises";
import { mapValues, maxRouterMb, sumOf } from "./compare.mjs";
import { startStage } from "./stage.mjs";

const instances = 10;
const maxPercent = 2;
const servers = ["redis", "nats", "postgres"];

export async function measureIdle(run) {
  const stage = await startStage("idle", run, { orchestrators: 1, bridges: 1, gateway: true });
  await stage.startAgents({ instances });
  // In its first half minute, each Node process compiles what it runs and collects the garbage of its start.
  await sleep((run.idleSeconds * 1000) / 2);
  const [counted, started] = [stage.countCpu(), performance.now()];
  await sleep(run.idleSeconds * 1000);
  const seconds = (performance.now() - started) / 1000;
  const byProcess = mapValues(counted(), (microseconds) => microseconds / seconds);
  const percentOf = (times) => sumOf(times) / 10_000;
  return [
    { name: `µs a second, idle with ${instances} instances`, value: sumOf(byProcess), byProcess },
    { name: "% of a core when idle, services and servers", value: percentOf(byProcess), atMost: maxPercent },
    { name: "  of which the three servers", value: percentOf(servers.map((server) => byProcess[server])) },
    { name: "  a router's peak when idle, MB", value: stage.routerPeakMb(), atMost: maxRouterMb },
  ];
}

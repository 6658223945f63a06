import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "agent-reach";
import { audit, drain } from "./audit.mjs";
import { fillAllSlots } from "./capacity.mjs";
import { injectFaults } from "./faults/inject.mjs";
import { scheduleFaults } from "./faults/schedule.mjs";
import { agents, callers, policyFile, routers } from "./layout.mjs";
import { startOutsideSystem } from "./load/outside.mjs";
import { restartInTurn } from "./rolling.mjs";

const workflowFile = readFileSync(new URL("load/workflow.yaml", import.meta.url), "utf8");

/** One run, from an empty cluster to complete logs. It throws if it cannot get that far. */
export async function playScenario(options, run) {
  const { seed, seconds, rate, only, patience } = options;
  const { layout, cluster, folder, log, say } = run;
  const connectDirectly = (router) => connect({ url: cluster.members[router].url, identity: "harness" });

  log("began", { leaseMs: layout.leaseMs, rolling: layout.rolling });
  await cluster.startMesh();
  const admin = await connectDirectly(routers[0]);
  await admin.config.apply([
    { name: "chaos.yaml", text: policyFile() },
    { name: "workflow.yaml", text: workflowFile },
    ...(layout.rolling ? [{ name: "action.yaml", text: await startOutsideSystem(folder) }] : []),
  ]);
  await admin.close();
  await Promise.all(agents.map((name) => cluster.startClient(name, "agent.mjs")));
  const gateways = layout.gateways.map((name) => cluster.members[name].httpUrl());
  const load = { seed, only, gateways, rate: rate / callers.length };
  const senders = await Promise.all(callers.map((name) => cluster.startClient(name, "caller.mjs", load)));

  say("the load has begun");
  if (layout.rolling) await restartInTurn(options, run);
  else await Promise.all([sleep(seconds * 1000), injectFaults(scheduleFaults(layout, options), run)]);
  for (const sender of senders) sender.signal("SIGUSR2");

  say(`the ${layout.rolling ? "restarts" : "faults"} are over; draining`);
  const meshes = await Promise.all(routers.map(connectDirectly));
  const looking = { ...run, meshes, mesh: meshes[0], patienceMs: patience * 1000 };
  if (await drain(looking)) await fillAllSlots(looking);
  say("asking for every outcome again");
  await audit(looking);
  await Promise.all(meshes.map((mesh) => mesh.close()));
}

import { AgentService } from "@agent-reach/protocol/agent";
import { RouterService } from "@agent-reach/protocol/router";
import type { Cluster } from "./mesh/cluster.ts";
import { maxFaultMs } from "./plan.ts";
import type { Scene } from "./scene.ts";
import type { Call } from "./world/call.ts";
import type { Supervised } from "./world/supervised.ts";

/** Faults that strike a process or a connection. Each gives the name of what it struck. */
export function mishapsOf({
  world,
  network,
  cluster,
  agents,
  orchestrators,
  callers,
}: Scene): Record<string, () => string | undefined> {
  const { random } = world;
  const aWhile = () => random.duration(20, maxFaultMs);
  const ofProcesses = (role: string, programs: Supervised[]) => {
    const strike = (act: (program: Supervised) => void) => () => {
      const program = random.pick(programs);
      if (program) act(program);
      return program?.process.name;
    };
    return {
      [`${role} crashes`]: strike(({ process }) => network.kill(process, random.chance(0.3) ? maxFaultMs : 0)),
      [`${role} freezes`]: strike(({ process }) => process.freeze(aWhile())),
      [`${role} stops`]: strike((program) => program.terminate()),
    };
  };
  const ofStream = (act: (call: Call) => void) => () => {
    const call = random.pick([...network.calls].filter(({ method }) => method.methodKind !== "unary"));
    if (call) act(call);
    return call && `${call.method.name} of ${call.client.name} to ${call.server?.name}`;
  };
  const outage = (server: Cluster["store" | "bus"]) => () => {
    server.downUntil = world.now + aWhile();
    return `until ${server.downUntil.toFixed()}`;
  };
  return {
    ...ofProcesses("a replica", cluster.routers),
    ...ofProcesses("an agent", agents),
    ...ofProcesses("an orchestrator", orchestrators),
    ...ofProcesses("a caller", callers),
    ...ofProcesses("the registry or the hub", [cluster.registry, cluster.hub]),
    "stream cut": ofStream((call) => call.cut(random.duration(1, 50), random.duration(1, 50))),
    "stream cut at one end": ofStream((call) => (random.chance(0.5) ? call.cut(1, aWhile()) : call.cut(aWhile(), 1))),
    "stream cut in silence": ofStream((call) => call.cut(maxFaultMs, maxFaultMs)),
    "stream stalled": ofStream((call) => random.pick([call.up, call.down]).stall(aWhile())),
    "store away": outage(cluster.store),
    "bus away": outage(cluster.bus),
  };
}

export function scheduleFaults(scene: Scene): void {
  const { world, plan } = scene;
  const { random } = world;
  ambushFrames(scene);
  const mishaps = random.some(Object.entries(mishapsOf(scene)), plan.faultShare);
  if (mishaps.length === 0) return;
  for (let left = random.wholeDuration(4, 40); left > 0; left--) {
    const [kind, strike] = random.pick(mishaps);
    world.director.after(random.integer(500, plan.faultsEndAt), () => {
      const struck = strike();
      if (struck) world.fault(kind, struck);
    });
  }
}

/** A fault at a random time seldom falls between two frames that belong together, so these wait for a frame. */
function ambushFrames({ world, plan, network, agents }: Scene): void {
  const { random } = world;
  const aWhile = () => random.duration(1, maxFaultMs);
  const ambush = ({ heartbeat, suspensions }, call: Call) => {
    if (heartbeat) return;
    if (plan.strikes("stream cut at a frame")) {
      world.director.after(random.duration(0.01, 3 * world.latencyMs), () => call.cut(aWhile(), aWhile()));
    }
    if (plan.strikes("stream stalled at a frame")) random.pick([call.up, call.down]).stall(aWhile());
    if (suspensions?.some(({ suspended }) => suspended) && plan.strikes("agent stops while suspended")) {
      agents.find(({ process }) => process === call.client)?.terminate();
    }
  };
  for (const method of [AgentService.method.attach, RouterService.method.exchange]) {
    network.tap(method, { request: ambush, response: ambush });
  }
}

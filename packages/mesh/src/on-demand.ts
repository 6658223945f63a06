import { defaultNamespace, type Peer, residents } from "@agent-reach/protocol";
import { ResidentWatchService } from "@agent-reach/protocol/resident";
import { Loops, type Service } from "@agent-reach/service-kit";
import type { Host } from "./host.ts";

const rewatchMs = 500;

/** Runs a resident in this process from the first time that a namespace needs it. Until then none of its code is even loaded. */
export function onDemand(
  { life, log }: Host,
  source: Peer,
  name: keyof typeof residents,
  start: () => Promise<Service>,
): void {
  const { kind, noun, agent } = residents[name];
  const loops = new Loops(log);
  let running: Service | undefined;
  life.stopping({ stop: () => loops.stop().then(() => running?.stop()) });
  loops.every(`watching for the first ${noun}`, rewatchMs, async () => {
    if (running) return;
    const options = { principal: { namespace: defaultNamespace, identity: agent }, signal: loops.signal };
    for await (const { namespaces } of source.stream(ResidentWatchService.method.watchNamespaces, { kind }, options)) {
      if (namespaces.length === 0) continue;
      running = await start();
      return;
    }
  });
}

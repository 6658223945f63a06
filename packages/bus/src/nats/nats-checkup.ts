import type { Observation } from "@agent-reach/protocol";
import type { StreamInfo } from "nats";

const check = "failover";

/** How the copies of one kind of log stand. */
export function observeCopies(kind: string, { config, cluster }: StreamInfo, clustered: boolean): Observation {
  const copies = config.num_replicas;
  if (copies === 1) {
    const message = `the stream of ${kind} has one copy`;
    const nextStep = "set REACH_NATS_REPLICAS=3, or the loss of one server stops it";
    return clustered ? { level: "warning", check, message, nextStep } : { level: "ok", check, message };
  }
  const message = `the stream of ${kind} has ${copies} copies, led by ${cluster?.leader}`;
  const behind = (cluster?.replicas ?? [])
    .filter(({ current, offline }) => offline || !current)
    .map(({ name }) => name);
  if (behind.length === 0) return { level: "ok", check, message };
  const names = behind.join(" and ");
  const nextStep = `bring ${names} back, and stop no other server until this has passed`;
  return { level: "warning", check, message: `${message}; away or behind: ${names}`, nextStep };
}

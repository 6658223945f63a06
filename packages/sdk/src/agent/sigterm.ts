import { setImmediate } from "node:timers/promises";
import { outsideTask } from "../connection/current-task.ts";

type Drain = () => Promise<unknown>;

const drains = new Set<Drain>();
let exiting = false;

/** Has `drain` run on SIGTERM, until the function that this gives is called. */
export function onSigterm(drain: Drain): () => void {
  // In front, so that it counts the program's `once` listeners before they are gone.
  if (drains.size === 0 && !exiting) outsideTask(() => process.prependListener("SIGTERM", stop));
  drains.add(drain);
  return () => {
    drains.delete(drain);
    if (drains.size === 0 && !exiting) process.off("SIGTERM", stop);
  };
}

/** A listener takes away Node's own exit, so this one exits, unless the program listens too and so has a plan. */
async function stop(): Promise<void> {
  exiting ||= process.listenerCount("SIGTERM") === 1;
  // The program's listeners go first: an agent that they close keeps the deadline that they give it.
  await setImmediate();
  while (drains.size > 0) await Promise.all([...drains].map((drain) => drain()));
  if (exiting) process.exit();
}

import { ReachError } from "@agent-reach/protocol";

/** Stops waiting for `work`, which goes on, and fails with `UNAVAILABLE`. */
export function inTime<Value>(work: Promise<Value>, ms: number): Promise<Value> {
  return new Promise((resolve, reject) => {
    const deadline = setTimeout(() => reject(new ReachError("UNAVAILABLE", `no answer came in ${ms} ms`)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(deadline));
  });
}

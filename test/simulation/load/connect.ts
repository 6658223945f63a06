import { pause } from "@agent-reach/protocol";
import { connect, type Mesh, ReachError } from "agent-reach";

/** Tries for as long as the mesh is away. */
export async function patiently<T>(work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ReachError && error.reason === "UNAVAILABLE")) throw error;
      await pause(100);
    }
  }
}

export function connectTo(url: string[], namespace: string, identity: string): Promise<Mesh> {
  return patiently(() => connect({ url, namespace, identity }));
}

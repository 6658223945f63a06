import { pause } from "@agent-reach/protocol";
import type { Mesh } from "agent-reach";
import type { Scene } from "../scene.ts";
import type { Program } from "../world/supervised.ts";
import { connectTo, patiently } from "./connect.ts";

/** A caller on the real SDK. The run is not over until its `load` is. */
export function callerProgram(scene: Scene, load: (mesh: Mesh, scene: Scene) => Promise<unknown>): Program {
  const { plan, cluster, witness } = scene;
  return async (process) => {
    const mesh = await connectTo(cluster.addresses(), plan.namespace, "caller");
    let closed = false;
    const run = async () => {
      while ((await patiently(() => mesh.capabilities("plain"))).length === 0) await pause(50);
      await load(mesh, scene);
    };
    // Closing fails whatever is under way.
    void run().then(witness.awaits(`the load of ${process.name}`), (error) => closed || Promise.reject(error));
    return () => {
      closed = true;
      return mesh.close();
    };
  };
}

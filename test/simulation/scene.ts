import type { Witness } from "./checks/witness.ts";
import type { Cluster } from "./mesh/cluster.ts";
import type { Plan } from "./plan.ts";
import type { Network } from "./world/network.ts";
import type { Supervised } from "./world/supervised.ts";
import type { World } from "./world/world.ts";

/** What the load and the checks of one run share. */
export interface Scene {
  world: World;
  plan: Plan;
  network: Network;
  cluster: Cluster;
  witness: Witness;
  agents: Supervised[];
  orchestrators: Supervised[];
  callers: Supervised[];
}

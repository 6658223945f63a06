import { ReachError } from "@agent-reach/protocol";
import type { ResidentOptions } from "@agent-reach/resident";
import type { Service } from "@agent-reach/service-kit";

export function startBridge(_options: ResidentOptions & { env: NodeJS.ProcessEnv }): Service {
  throw new ReachError("UNAVAILABLE", "the bridge has no HTTP client yet");
}

import { ReachError } from "@agent-reach/protocol";

export const cardPath = "/.well-known/agent-card.json";

/** For a client that takes the whole gateway for one agent. */
export function noAgentHere(): ReachError {
  const advice = `each capability has its own card, at /a2a/CAPABILITY${cardPath}; a client's URL may need a slash at its end`;
  return new ReachError("NOT_FOUND", `there is no agent here: ${advice}`);
}

import { policiesOf } from "@agent-reach/config/in-force";
import { orchestratorAgent } from "@agent-reach/protocol";
import { AgentCardSchema } from "@agent-reach/protocol/registry";
import { create } from "@bufbuild/protobuf";
import { defaultVersion, type SealedCard, seal } from "../card.ts";

/**
 * A configuration's workflows as the orchestrator's known card, so that each can be listed and called from the moment
 * that it is applied until it is removed, whether or not an orchestrator runs.
 */
export function declaredCard(configJson: string): SealedCard | undefined {
  const capabilities = [...policiesOf(configJson).workflows.values()].map(({ name, description, inputSchema }) => ({
    name,
    version: defaultVersion,
    description,
    inputSchemaJson: inputSchema,
    idempotent: true,
  }));
  if (capabilities.length === 0) return undefined;
  return seal(create(AgentCardSchema, { name: orchestratorAgent, version: defaultVersion, capabilities }));
}

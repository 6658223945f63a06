import { policiesOf } from "@agent-reach/config/in-force";
import { bridgeAgent, orchestratorAgent } from "@agent-reach/protocol";
import { AgentCardSchema } from "@agent-reach/protocol/registry";
import { create } from "@bufbuild/protobuf";
import { defaultVersion, type SealedCard, seal } from "../card.ts";

interface Declared {
  name: string;
  description?: string | undefined;
  examples?: string[] | undefined;
  inputSchema?: string | undefined;
  outputSchema?: string | undefined;
  idempotent?: boolean;
}

/**
 * A configuration's workflows and actions as the known cards of their residents, so that each can be listed and called
 * from the moment that it is applied until it is removed, whether or not its resident runs.
 */
export function declaredCards(configJson: string): SealedCard[] {
  const { workflows, actions } = policiesOf(configJson);
  return [...cardOf(orchestratorAgent, [...workflows.values()]), ...cardOf(bridgeAgent, [...actions.values()])];
}

function cardOf(agent: string, declared: readonly Declared[]): SealedCard[] {
  const capabilities = declared.map(
    ({ name, description, examples, inputSchema, outputSchema, idempotent = true }) => ({
      name,
      version: defaultVersion,
      description,
      examplesJson: examples,
      inputSchemaJson: inputSchema,
      outputSchemaJson: outputSchema,
      idempotent,
    }),
  );
  if (capabilities.length === 0) return [];
  return [seal(create(AgentCardSchema, { name: agent, version: defaultVersion, capabilities }))];
}

import { checkSize, frameBytes, quote } from "@agent-reach/protocol";
import type { AgentCardSchema, CapabilitySchema } from "@agent-reach/protocol/registry";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { writeJson } from "../values/json.ts";
import {
  anything,
  callback,
  checkOptions,
  flag,
  fraction,
  integer,
  isRecord,
  listOf,
  name,
  type Rules,
  record,
  rule,
  tags,
  text,
} from "../values/options.ts";
import type { CapabilityDefinition, CardOptions, Handler } from "./definition.ts";
import { isStandard, jsonSchemaOf, type Side, type StandardSchema } from "./schema.ts";
import { type UnopenedCheck, unopenedCheck } from "./unopened-check.ts";

/** A capability as the agent runs it. */
export interface Routine {
  handler: Handler;
  input: StandardSchema | undefined;
  output: StandardSchema | undefined;
  /** Plain JSON Schemas, for the payloads that routers do not check. */
  unopened: Record<Side, UnopenedCheck | undefined>;
}

export interface Card {
  options: CardOptions;
  message: MessageInitShape<typeof AgentCardSchema>;
  routines: ReadonlyMap<string, Routine>;
}

export const cardRules: Rules<CardOptions> = {
  version: name,
  description: text,
  tags,
  concurrency: integer(1, 2 ** 31 - 1),
  confidence: fraction,
  metadata: record,
  capabilities: record,
};

const schema = rule(
  "a Zod schema or a JSON Schema",
  (value) => isStandard(value) || isRecord(value) || typeof value === "boolean",
);

const capabilityRules: Rules<CapabilityDefinition> = {
  description: text,
  examples: listOf(anything),
  version: name,
  idempotent: flag,
  confidence: fraction,
  input: schema,
  output: schema,
  handler: callback,
};

/** The options must have passed `cardRules`. */
export function buildCard(agent: string, options: CardOptions): Card {
  const routines = new Map<string, Routine>();
  const capabilities = Object.entries(options.capabilities ?? {}).map(([capability, given]) => {
    name("a capability's name", capability);
    const owner = `capability ${quote(capability)}`;
    const definition = (typeof given === "function" ? { handler: given } : given) as CapabilityDefinition;
    checkOptions(owner, definition, capabilityRules);
    const { handler, input, output } = definition;
    callback(`the handler of ${owner}`, handler);
    const message = describe(capability, owner, definition);
    const checkOf = (side: Side, json: string | undefined): UnopenedCheck | undefined =>
      json && !isStandard(definition[side]) ? unopenedCheck(capability, side, json) : undefined;
    routines.set(capability, {
      handler,
      input: isStandard(input) ? input : undefined,
      output: isStandard(output) ? output : undefined,
      unopened: {
        input: checkOf("input", message.inputSchemaJson),
        output: checkOf("output", message.outputSchemaJson),
      },
    });
    return message;
  });
  const message = {
    name: agent,
    version: options.version,
    description: options.description,
    tags: options.tags?.slice(),
    concurrency: options.concurrency,
    confidence: options.confidence,
    metadataJson: options.metadata && partJson("the agent's metadata", options.metadata),
    capabilities,
  };
  checkSize("the agent's card", JSON.stringify(message), frameBytes);
  return { options, message, routines };
}

function describe(
  capability: string,
  owner: string,
  definition: CapabilityDefinition,
): MessageInitShape<typeof CapabilitySchema> {
  const schemaJson = (side: Side): string => {
    const what = `the ${side} schema of ${owner}`;
    const jsonSchema = jsonSchemaOf(what, definition[side], side);
    return jsonSchema === undefined ? "" : partJson(what, jsonSchema);
  };
  return {
    name: capability,
    version: definition.version,
    description: definition.description,
    examplesJson: Array.from(definition.examples ?? [], (example) => partJson(`an example of ${owner}`, example)),
    inputSchemaJson: schemaJson("input"),
    outputSchemaJson: schemaJson("output"),
    idempotent: definition.idempotent,
    confidence: definition.confidence,
  };
}

function partJson(what: string, value: unknown): string {
  return writeJson(what, value, frameBytes, "INVALID_ARGUMENT");
}

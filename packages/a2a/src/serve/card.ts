import { A2A_PROTOCOL_VERSION, AgentCard } from "@a2a-js/sdk";
import { bytesType, jsonType, textType } from "../parts.ts";
import { shapeOf, takesFiles, textFieldOf } from "./shape.ts";
import type { Visit } from "./visit.ts";

/** A card has no place of its own for schemas. */
const schemasExtension = "urn:agent-reach:a2a:schemas:v1";

const bearer = { httpAuthSecurityScheme: { scheme: "Bearer", description: 'A token from "reach token create"' } };

export async function cardJsonOf(visit: Visit, url: string): Promise<string> {
  return JSON.stringify(AgentCard.toJSON(await cardOf(visit, url)));
}

/** A request names no skill, so a card has exactly one. `url` is the endpoint's, for both bindings. */
export async function cardOf(visit: Visit, url: string): Promise<AgentCard> {
  const { name, version, description, examples, inputSchema, outputSchema } = await visit.offering();
  const { rights } = await visit.who();
  const shape = shapeOf(inputSchema);
  const takesWords = shape.open || shape.kinds.has("text") || textFieldOf(shape.fields) !== undefined;
  const files = shape.open || [shape, ...shape.fields].some(takesFiles) ? [bytesType] : [];
  const summary = description || `The capability ${name}`;
  // A model that chooses what to send reads the description, and seldom an extension.
  const manual = takesWords
    ? ""
    : `\n\nSend JSON, as data or as text, that fits this schema: ${JSON.stringify(inputSchema)}`;
  const schemas = { uri: schemasExtension, description: "JSON Schemas", params: { inputSchema, outputSchema } };
  // REST's paths are appended to the URL, so it cannot have a query.
  const bindings = url.includes("?") ? ["JSONRPC"] : ["JSONRPC", "HTTP+JSON"];
  return AgentCard.fromJSON({
    name,
    description: summary,
    version,
    supportedInterfaces: bindings.map((protocolBinding) => ({
      url,
      protocolBinding,
      protocolVersion: A2A_PROTOCOL_VERSION,
    })),
    capabilities: {
      streaming: true,
      pushNotifications: false,
      extensions: inputSchema === undefined && outputSchema === undefined ? [] : [schemas],
    },
    ...(rights && { securitySchemes: { bearer }, securityRequirements: [{ schemes: { bearer: {} } }] }),
    defaultInputModes: [...(takesWords ? [textType, jsonType] : [jsonType, textType]), ...files],
    defaultOutputModes: [textType, jsonType, bytesType],
    skills: [
      {
        id: name,
        name,
        description: summary + manual,
        tags: name.split(".").filter(Boolean),
        examples: examples.map((example) => (typeof example === "string" ? example : JSON.stringify(example))),
      },
    ],
  });
}

import { messageOf, quote, ReachError } from "@agent-reach/protocol";
import type { CapabilityInfo, JsonSchema } from "../registry/capabilities.ts";
import { JsonText } from "../values/json.ts";
import { isRecord } from "../values/options.ts";
import { toolName } from "./name.ts";
import type { ObjectSchema } from "./tools.ts";
import { wrapSchema } from "./wrapping.ts";

/** A capability as a function. */
export interface Signature {
  name: string;
  description: string;
  parameters: ObjectSchema;
  /** Whether the input is the parameter `input`, and not the arguments themselves. */
  wrapped: boolean;
}

/** OpenAI and Anthropic refuse these at the top of a function's schema. */
const refusedAtTop = ["oneOf", "anyOf", "allOf", "enum", "const", "not", "$ref"];
const maxExamples = 3;
const maxExampleLength = 300;

/** `refused` are the keywords that may not stand at the top of the parameters. */
export function signatureOf(capability: CapabilityInfo, refused: readonly string[] = refusedAtTop): Signature {
  const { inputSchema = true } = capability;
  const direct = asParameters(inputSchema, refused);
  return {
    name: toolName(capability.name),
    description: describe(capability),
    parameters: direct ?? wrapSchema("input", inputSchema),
    wrapped: !direct,
  };
}

function asParameters(schema: JsonSchema, refused: readonly string[]): ObjectSchema | undefined {
  if (schema === false) return undefined;
  const stated = schema === true ? {} : schema;
  if (refused.some((keyword) => keyword in stated)) return undefined;
  const saysNothing = Object.keys(stated).every((keyword) => ["$schema", "title", "description"].includes(keyword));
  if (saysNothing) return { ...stated, type: "object", properties: {}, additionalProperties: true };
  const isObject = stated.type === undefined ? "properties" in stated : stated.type === "object";
  // OpenAI refuses an object with no "properties".
  return isObject ? { ...stated, type: "object", properties: stated.properties ?? {} } : undefined;
}

/** With no schema, sample inputs are all that tells a model what to send. */
function describe({ name, description, examples, inputSchema }: CapabilityInfo): string {
  const samples = (inputSchema === undefined ? examples.filter(isRecord) : [])
    .map((example) => JSON.stringify(example))
    .filter((json) => json.length <= maxExampleLength)
    .slice(0, maxExamples)
    .map((json) => `\nExample arguments: ${json}`);
  return (description || `Calls the capability "${name}".`) + samples.join("");
}

/** The capability's input, from what a model gave. JSON text that is the whole input keeps every digit. */
export function inputFrom({ name, wrapped }: Signature, args: unknown): unknown {
  const refusal = (problem: string): ReachError =>
    new ReachError("INVALID_INPUT", `the arguments of ${quote(name)} ${problem}`);
  // Some models give no text at all to a function with no parameters.
  const text = typeof args === "string" ? args.trim() || "{}" : undefined;
  let value: unknown;
  try {
    value = text === undefined ? (args ?? {}) : JSON.parse(text);
  } catch (error) {
    throw refusal(`are not JSON (${messageOf(error)}); send one JSON object`);
  }
  if (!isRecord(value)) throw refusal("are not an object; send one JSON object that fits its parameters");
  if (!wrapped) return text === undefined ? value : new JsonText(text);
  if (!Object.hasOwn(value, "input")) throw refusal('lack "input"; send {"input": ...}');
  return value.input;
}

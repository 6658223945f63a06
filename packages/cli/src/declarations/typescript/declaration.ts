import type { Declared } from "../declared.ts";
import { literal } from "../text.ts";
import { docComment, SchemaTypes } from "./schema-types.ts";

/** A module that adds the capabilities to the SDK's `Capabilities` interface. */
export function declareCapabilities(capabilities: Declared[]): string {
  const aliases: string[] = [];
  const typeOf = (schema: unknown): string => new SchemaTypes(schema, aliases).typeOf(schema, "      ");
  const members = capabilities.map(
    ({ name, version, description, inputSchema, outputSchema }) =>
      `${docComment(`${description} (version ${version})`, "    ")}    ${literal(name)}: {\n` +
      `      input: ${typeOf(inputSchema)};\n      output: ${typeOf(outputSchema)};\n    };\n`,
  );
  return [
    '// Written by "reach types". Run it again when an agent changes its schemas.\nimport "agent-reach";\n',
    `declare module "agent-reach" {\n  interface Capabilities {\n${members.join("")}  }\n}\n`,
    ...aliases,
  ].join("\n");
}

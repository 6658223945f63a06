import type { CapabilityInfo } from "@agent-reach/sdk";
import { docComment, literal, SchemaTypes } from "./schema-types.ts";

type Declared = Pick<CapabilityInfo, "name" | "version" | "description" | "inputSchema" | "outputSchema">;

/** The registry lists each capability's newest version first. */
export function newestOfEach<Offering extends Declared>(offerings: Offering[]): Offering[] {
  return offerings.filter(({ name }, index) => name !== offerings[index - 1]?.name);
}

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

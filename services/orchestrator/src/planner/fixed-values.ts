// A plan has its request's values written into its steps, so once it is applied it does the same whatever it is given.
import type { JsonSchema } from "@agent-reach/sdk";

/** A plan's input schema. It takes `{}` too, which is what a tool call with no arguments sends. */
export const noInput = {
  description: "None. The values of this plan are fixed in its steps.",
  type: ["null", "object"],
  additionalProperties: false,
};

/** By its schema, which stays when a plan is renamed and goes when it is given inputs. */
export function hasFixedValues({ inputSchema }: { inputSchema?: JsonSchema | undefined }): boolean {
  return typeof inputSchema === "object" && inputSchema.description === noInput.description;
}

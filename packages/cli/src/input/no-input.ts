import { ReachError } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import { JsonText, type VerbatimMesh } from "@agent-reach/sdk/verbatim";

/** What stands for an input that was left out: `{}` where only an object will do, as for a tool, and otherwise `null`. */
export async function noInput(mesh: Mesh, capability: string): Promise<JsonText> {
  const offered = await (mesh as VerbatimMesh).callable({ only: [capability], offline: true }).catch((error) => {
    // The task's own refusal says it better.
    if (error instanceof ReachError && !error.retryable) return [];
    throw error;
  });
  const schema = offered.find(({ name }) => name === capability)?.inputSchema;
  return new JsonText(typeof schema === "object" && schema.type === "object" ? "{}" : "null");
}

import { ReachError } from "@agent-reach/protocol";
import { jsonSchema, type StepResult, type ToolSet } from "ai";
import type { Tool } from "../tools/tools.ts";
import { mistyped } from "../values/options.ts";

const advice: Partial<Record<string, string>> = {
  INVALID_INPUT: "Correct the arguments, and call it again.",
  OUTCOME_UNKNOWN: "It may have taken effect. Do not call it again before you have checked.",
};

/** What `mesh.tools()` gives, as the AI SDK's tools. */
export function asTools(tools: readonly Tool[]): ToolSet {
  if (!Array.isArray(tools) || !tools.every((tool) => typeof tool?.call === "function")) {
    throw mistyped("the argument of asTools", tools, "what mesh.tools() gives, once awaited");
  }
  return Object.fromEntries(tools.map((tool: Tool) => [tool.name, adapt(tool)]));
}

function adapt(tool: Tool): ToolSet[string] {
  return {
    description: tool.description,
    // It checks nothing: the router does, against the capability's own schema.
    inputSchema: jsonSchema(tool.parameters as Parameters<typeof jsonSchema>[0]),
    async execute(args, { abortSignal }) {
      try {
        return JSON.parse(JSON.stringify(await tool.call(args, { signal: abortSignal }), describeBytes));
      } catch (error) {
        if (!(error instanceof ReachError) || halts(error) || abortSignal?.aborted) throw error;
        throw new Error(wordsFor(error), { cause: error });
      }
    },
  };
}

/**
 * For `stopWhen`, in a loop that `asCapability` does not run. The AI SDK tells the model of every error and goes on;
 * this throws those that must end the loop: a cancel, parking and a spent budget.
 */
export function throwIfHalted<Tools extends ToolSet>({ steps }: { steps: readonly StepResult<Tools>[] }): false {
  for (const part of steps.at(-1)?.content ?? []) {
    if (part.type === "tool-error" && halts(part.error)) throw part.error;
  }
  return false;
}

function halts(error: unknown): boolean {
  return error instanceof ReachError && (error.reason === "CANCELED" || error.reason === "BUDGET_EXCEEDED");
}

function wordsFor({ reason, code, message, details, retryable }: ReachError): string {
  const more = details === undefined ? "" : ` Details: ${JSON.stringify(details)}.`;
  const next = advice[reason] ?? (retryable ? "It may work later." : "The same call will fail again.");
  return `The call failed (${code || reason}): ${message}.${more} ${next}`;
}

/** A Buffer has become a list of numbers by the time that a replacer is given it, so this reads its holder. */
function describeBytes(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const held = this[key];
  if (ArrayBuffer.isView(held)) return { size: held.byteLength };
  if (!(held instanceof Blob)) return value;
  return { name: held instanceof File ? held.name : null, mediaType: held.type, size: held.size };
}

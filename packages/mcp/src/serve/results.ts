import { isObject, ReachError } from "@agent-reach/protocol";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { type CallToolResult, type ContentBlock, INTERNAL_ERROR, ProtocolError } from "@modelcontextprotocol/server";
import { type FileContents, open } from "./contents.ts";

/** The key in `_meta` under which a program finds what the text tells a model. */
const errorKey = "agent-reach/error";

/** `hasSchema` is whether the tool states an output schema, and so owes structured content. */
export async function resultOf(output: JsonText, hasSchema: boolean): Promise<CallToolResult> {
  const { value, text, files, isFile } = await open(output);
  return {
    content: [...(isFile ? [] : [{ type: "text" as const, text }]), ...files.map(blockOf)],
    ...((hasSchema || isObject(value)) && { structuredContent: value }),
  };
}

function blockOf(resource: FileContents): ContentBlock {
  const { mimeType } = resource;
  const type = (["image", "audio"] as const).find((kind) => mimeType.startsWith(`${kind}/`));
  return type && "blob" in resource ? { type, data: resource.blob, mimeType } : { type: "resource", resource };
}

/** A fault of the mesh or of the agent's code, about which a model can do nothing, is MCP's protocol error. */
export function isFault({ reason }: ReachError): boolean {
  return reason === "INTERNAL" || reason === "INVALID_OUTPUT";
}

export function protocolErrorOf(error: ReachError, code: number = INTERNAL_ERROR): ProtocolError {
  return new ProtocolError(code, error.message, factsOf(error));
}

export function failureOf(error: ReachError): CallToolResult {
  const text = [...linesOf(error), adviceOn(error)].filter(Boolean).join("\n");
  return { isError: true, content: [{ type: "text", text }], _meta: { [errorKey]: factsOf(error) } };
}

function factsOf({ reason, retryable, taskId, code, details }: ReachError): object {
  return { reason, retryable, taskId, code, details };
}

/** A handler's stack is left out: it names the agent's files. */
function linesOf({ reason, message, code, details, cause }: ReachError): string[] {
  const lines = [`${reason}: ${message}`];
  if (code !== undefined) lines.push(`code: ${code}`);
  if (details !== undefined) lines.push(`details: ${JSON.stringify(details)}`);
  if (!(cause instanceof ReachError)) return lines;
  const [first, ...rest] = linesOf(cause);
  return [...lines, `caused by ${first}`, ...rest];
}

function adviceOn({ reason, retryable }: ReachError): string {
  if (reason === "INVALID_INPUT") return "Correct the arguments, and call again.";
  if (reason === "OUTCOME_UNKNOWN") return "It may have taken effect. Find that out before calling again.";
  return retryable ? "The same call may succeed later." : "";
}

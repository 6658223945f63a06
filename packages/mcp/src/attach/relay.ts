// One task as one call of a tool.
import { quote } from "@agent-reach/protocol";
import { type Mesh, PermanentError, RetryAfterError, type Task } from "@agent-reach/sdk";
import {
  type CallToolResult,
  INTERNAL_ERROR,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Tool,
} from "@modelcontextprotocol/client";
import { cutOffCode } from "./endpoint.ts";
import type { Link } from "./link.ts";
import { outputOf, textOf } from "./output.ts";
import { describeTrouble, noTimeoutMs, type Session, withoutSecrets } from "./session.ts";

/** For a task that came just as the server went. By then another instance has it, or the capability is withdrawn. */
const awayMs = 500;

export function isIdempotent({ annotations }: Tool): boolean {
  return annotations?.readOnlyHint === true || annotations?.idempotentHint === true;
}

export async function relay(mesh: Mesh, link: Link, tool: Tool, input: unknown, task: Task): Promise<unknown> {
  const { session, target } = link;
  if (holdsBytes(input)) {
    const message = "the input holds a file, and a tool takes only JSON; send its text, or its bytes in base64";
    throw new PermanentError(message, { code: "INVALID_INPUT" });
  }
  if (!session || session.lost.aborted) {
    throw new RetryAfterError({ afterMs: awayMs, message: "the MCP server is away" });
  }
  const shown = (text: string): string => withoutSecrets(target, text);
  const call = resultOf(session, tool, input as Record<string, unknown>, task, shown);
  const settled: Promise<unknown> = call.catch(() => {}).then(() => session.calls.delete(settled));
  session.calls.add(settled);
  const result = await call.catch(async (error) => {
    // A call that timed out may be the first sign of a server that hangs.
    if (!(error instanceof ProtocolError)) link.check();
    task.signal.throwIfAborted();
    throw await judged(error, { mesh, link, session, tool, task });
  });
  if (!result.isError) return outputOf(result, tool.outputSchema !== undefined);
  const message = shown(textOf(result.content)) || `the tool ${quote(tool.name)} failed`;
  const details: unknown =
    result.structuredContent &&
    JSON.parse(JSON.stringify(result.structuredContent), (_, value) =>
      typeof value === "string" ? shown(value) : value,
    );
  throw new PermanentError(message, { code: "TOOL_ERROR", details });
}

function holdsBytes(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return value instanceof Blob || value instanceof Uint8Array || Object.values(value).some(holdsBytes);
}

/** Whatever the server says on the way passes through `shown`, since the task's readers see it. */
async function resultOf(
  { tasks }: Session,
  tool: Tool,
  args: Record<string, unknown>,
  task: Task,
  shown: (text: string) => string,
) {
  const { signal, progress: report, traceContext } = task;
  const outcome = await tasks.callTool(
    { name: tool.name, arguments: args, ...(traceContext && { _meta: traceContext }) },
    {
      signal,
      timeout: noTimeoutMs,
      toolDefinition: tool,
      onprogress: ({ progress, total, message }) =>
        report({ progress, total, message: message && shown(message).slice(0, 8192) }),
    },
  );
  if (outcome.kind === "result") return outcome.result;
  const { taskId } = outcome.task;
  let said: string | undefined;
  try {
    const ended = await tasks.waitFor(taskId, {
      signal,
      onUpdate({ status, statusMessage }) {
        if (status === "input_required") throw new PermanentError("the tool asks for input, which is not passed on");
        if (statusMessage && statusMessage !== said) report({ message: shown(statusMessage).slice(0, 8192) });
        said = statusMessage;
      },
    });
    if (ended.status === "completed") return { content: [], ...ended.result } as CallToolResult;
    if (ended.status === "failed") throw new ProtocolError(ended.error.code, ended.error.message);
    throw new PermanentError(`the MCP server canceled its task${said ? `: ${shown(said)}` : ""}`, { code: "CANCELED" });
  } catch (error) {
    tasks.cancel(taskId).catch(() => {});
    throw error;
  }
}

interface Scene {
  mesh: Mesh;
  link: Link;
  session: Session;
  tool: Tool;
  task: Task;
}

/** What the server has refused it would refuse again. No cause is kept, since that could repeat a secret. */
async function judged(error: unknown, { mesh, link, session, tool, task }: Scene): Promise<Error> {
  if (error instanceof PermanentError) return error;
  const trouble = describeTrouble(link.target, error);
  if (error instanceof ProtocolError && error.code !== cutOffCode) {
    const message = `the MCP server answered with error ${error.code}: ${trouble}`;
    return error.code === INTERNAL_ERROR ? new Error(message) : new PermanentError(message, { code: "PROTOCOL_ERROR" });
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) {
    return new PermanentError(`the MCP server's reply is malformed: ${trouble}`, { code: "PROTOCOL_ERROR" });
  }
  const status = error instanceof SdkHttpError ? error.status : undefined;
  if (status === 429) return new RetryAfterError({ afterMs: 0, message: trouble });
  const message = session.lost.aborted ? `the MCP server ${session.lost.reason}` : `the call failed: ${trouble}`;
  if (isIdempotent(tool) || (status !== undefined && status < 500)) return new Error(message);
  // The mesh retries what a handler throws under `exactly_once` too, since it takes that to have had no effect.
  const delivery = await mesh
    .task(task.id)
    .get({ payloads: false })
    .then(
      (info) => info.delivery,
      () => undefined,
    );
  if (delivery === "at_least_once") return new Error(message);
  return new PermanentError(`${message}, and the tool may have had its effect`, { code: "OUTCOME_UNKNOWN" });
}

// One connection to an outside server: for one on stdio, one life of its process.
import { maxTimerMs, messageOf, pause } from "@agent-reach/protocol";
import { Client, SdkHttpError, type Tool } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { implementation } from "../implementation.ts";
import { ChildTransport, type Program } from "./child.ts";
import { type Endpoint, failCutRequests, httpTransport } from "./endpoint.ts";

export type Target = Program | Endpoint;

export interface Session {
  client: Client;
  tasks: TasksClientExtension;
  tools: Tool[];
  /** Those under way. They never reject. */
  calls: Set<Promise<unknown>>;
  /** Aborts once it is of no more use. The reason is words that follow "it". */
  lost: AbortSignal;
  close(why: string): Promise<void>;
}

/** A call has its task's timeouts, and no others. */
export const noTimeoutMs = maxTimerMs;
/** Time for npx or uvx to install the server. */
const startMs = 120_000;
/** Some 2025 servers on stdio never answer a request that comes before `initialize`. */
const stdioProbeMs = 10_000;
const farewellMs = 1000;

/** `onNews` is called when the server may have changed or failed. */
export async function dial(target: Target, signal: AbortSignal, onNews: () => void): Promise<Session> {
  try {
    return await open(target, "auto", signal, onNews);
  } catch (error) {
    // And some exit at one.
    if ("url" in target || signal.aborted) throw error;
    return open(target, "legacy", signal, onNews);
  }
}

async function open(target: Target, mode: "auto" | "legacy", signal: AbortSignal, onNews: () => void) {
  const transport = "url" in target ? await httpTransport(target) : new ChildTransport(target);
  const child = transport instanceof ChildTransport ? transport : undefined;
  const tasks = new TasksClientExtension();
  const client = new Client(implementation, {
    extensions: [tasks],
    versionNegotiation: { mode, ...(child && { probe: { timeoutMs: stdioProbeMs } }) },
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: onNews } },
    // Its console would write among the command's results.
    logger: {},
  });
  const lost = new AbortController();
  client.onerror = onNews;
  client.onclose = () => lost.abort(child?.ending ?? "closed the connection");
  async function close(why: string): Promise<void> {
    lost.abort(why);
    if (!(transport instanceof ChildTransport)) {
      await Promise.race([transport.terminateSession().catch(() => {}), pause(farewellMs)]);
    }
    await Promise.all([client.close(), transport.close()]);
  }
  const abandon = (): void => void close("was abandoned");
  signal.addEventListener("abort", abandon);
  try {
    await client.connect(transport, { timeout: startMs, signal });
    if (!(transport instanceof ChildTransport)) failCutRequests(transport);
    const tools = await toolsOf(client, startMs);
    return { client, tasks, tools, calls: new Set(), lost: lost.signal, close } satisfies Session;
  } catch (error) {
    const ending = child?.ending;
    await close("did not start");
    throw ending ? new Error(`it ${ending}`) : error;
  } finally {
    signal.removeEventListener("abort", abandon);
  }
}

export async function toolsOf(client: Client, timeout: number): Promise<Tool[]> {
  return (await client.listTools(undefined, { timeout, cacheMode: "refresh" })).tools;
}

/** With the causes that fetch hides, and without our credentials, which a server may repeat in a refusal. */
export function describeTrouble(target: Target, error: unknown): string {
  let text = messageOf(error);
  let cause = error;
  for (let depth = 0; depth < 3 && cause instanceof Error && cause.cause; depth++) {
    cause = cause.cause;
    if (!text.includes(messageOf(cause))) text += `: ${messageOf(cause)}`;
  }
  const status = error instanceof SdkHttpError ? `HTTP ${error.status}: ` : "";
  return withoutSecrets(target, status + text).slice(0, 2000);
}

export function withoutSecrets(target: Target, text: string): string {
  if (!("url" in target)) return text;
  const values = [...Object.values(target.headers), ...target.url.searchParams.values()];
  // A header's last word is its secret, after any scheme. A short value is none, and would blot out ordinary words.
  const secrets = values.map((value) => value.slice(value.lastIndexOf(" ") + 1)).filter(({ length }) => length >= 8);
  return secrets.reduce((shown, secret) => shown.replaceAll(secret, "[hidden]"), text);
}

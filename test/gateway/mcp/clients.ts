import { once } from "node:events";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

export const revisions = ["2026-07-28", "2025-11-25"];

/** The official client. `onForm` makes it one that shows forms; other options are the SDK's. */
export async function connectClient(context, transport, { revision = revisions[0], onForm, ...options } = {}) {
  const client = new Client(
    { name: "test", version: "1.0.0" },
    {
      versionNegotiation: { mode: revision === revisions[0] ? { pin: revision } : "legacy" },
      capabilities: onForm ? { elicitation: {} } : {},
      ...options,
    },
  );
  if (onForm) client.setRequestHandler("elicitation/create", ({ params }) => onForm(params));
  context.onTestFinished(() => client.close());
  await client.connect(transport);
  return client;
}

/** With several gateways, each request goes to the next. */
export function overHttp(gateways: string | string[], { headers }, query = "", onAnswered = (_init) => {}) {
  const urls = [gateways].flat();
  let turn = 0;
  return new StreamableHTTPClientTransport(new URL(`${urls[0]}/mcp${query}`), {
    requestInit: { headers },
    fetch: (_url, init) => fetch(`${urls[turn++ % urls.length]}/mcp${query}`, init).finally(() => onAnswered(init)),
  });
}

export const accept = (content) => ({ action: "accept", content });
export const textOf = (result) => result.content[0].text;
export const toolNames = async (client) => (await client.listTools()).tools.map((tool) => tool.name);

/** A handler that runs until it is let go or aborted. `started` gives its task. */
export function held() {
  const gate = new EventTarget();
  const started = once(gate, "started").then(([event]) => event.task);
  const released = once(gate, "released");
  return {
    started,
    release: () => gate.dispatchEvent(new Event("released")),
    async handler(_input, task) {
      gate.dispatchEvent(Object.assign(new Event("started"), { task }));
      await Promise.race([released, once(task.signal, "abort")]);
      return "let go";
    },
  };
}

// An MCP server of 2025 on stdio, with the bad habits of real ones. It has no SDK, so that it starts at once.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const open = { type: "object" };
const tools = ["about", "fail", "wait", "die", "freeze", "grow"].map((name) => ({ name, inputSchema: open }));
tools.push({ name: "old", inputSchema: { ...open, $schema: "http://json-schema.org/draft-04/schema#" } });
const helper = spawn("sleep", ["600"], { stdio: "ignore" });
const canceled = [];
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const said = (text) => ({ content: [{ type: "text", text }] });

const calls = {
  about: () => ({ content: [], structuredContent: { pids: [process.pid, helper.pid], env: process.env, canceled } }),
  fail: () => ({ ...said("no such file"), isError: true }),
  wait: ({ _meta }) =>
    send({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress: 1, total: 2 } }),
  die: () => process.exit(3),
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  grow() {
    tools.push({ name: "old-two", inputSchema: open });
    send({ method: "notifications/tools/list_changed" });
    return said("grown");
  },
  old: () => said("old"),
};
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "servers/Moody One", version: "1" },
  }),
  "notifications/initialized": () => {},
  "notifications/cancelled": ({ requestId }) => void canceled.push(requestId),
  "tools/list": () => ({ tools }),
  "tools/call": (params) => calls[params.name](params),
};

// It prints what is not JSON, exits at a method that it does not know, and ignores the end of stdin and SIGTERM.
console.log("Starting up...");
process.on("SIGTERM", () => {});
setInterval(() => {}, 60_000);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (!methods[method]) process.exit(1);
  const result = methods[method](params);
  if (result) send({ id, result });
}

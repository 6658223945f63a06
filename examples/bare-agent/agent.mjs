// An agent on one gRPC stream. With a mesh running: node examples/bare-agent/agent.mjs
import { randomUUID } from "node:crypto";
import { dial, metadata } from "./stubs.mjs";

const card = {
  name: "bare-agent",
  capabilities: [{ name: "text.reverse", inputSchemaJson: JSON.stringify({ type: "string" }) }],
};

async function reverse(text) {
  return [...text].reverse().join("");
}

const id = randomUUID();
/** By fence, the attempts that are running or whose result the router has not yet acknowledged. */
const held = new Map();
let stream;

async function work({ taskId, fence, input }) {
  const attempt = { taskId, fence };
  held.set(fence, attempt);
  stream.write({ accepts: [fence] });
  try {
    attempt.result = { fence, output: { json: JSON.stringify(await reverse(JSON.parse(input?.json ?? "null"))) } };
  } catch (error) {
    attempt.result = { fence, error: { message: error.message, retryable: true } };
  }
  if (held.has(fence)) stream.write({ results: [attempt.result] });
}

function attach() {
  const client = dial("AgentService");
  stream = client.attach(metadata);
  // After a break, naming the attempts in hand keeps them, and sending a result twice is harmless.
  const attempts = [...held.values()];
  const results = attempts.flatMap(({ result }) => result ?? []);
  stream.write({ hello: { protocolVersion: 1 }, instance: { id, card, pid: process.pid, attempts }, results });

  stream.on("data", (frame) => {
    if (frame.welcome) console.log("ready: serving text.reverse");
    if (frame.heartbeat) stream.write({ heartbeat: true });
    for (const assignment of frame.assignments) work(assignment);
    for (const fence of [...frame.settled, ...frame.aborts.map((abort) => abort.fence)]) held.delete(fence);
  });
  stream.on("error", (error) => console.error(`${error.details}; attaching again`));
  stream.on("status", () => {
    client.close();
    setTimeout(attach, 1000);
  });
}

attach();

import { methodDefinition } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { RouterService } from "@agent-reach/protocol/router";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../connect.ts";

/** An agent on a router that welcomes it, settles its results and confirms its drain, and says nothing else by itself. */
async function scriptedAgent(capabilities, card = {}) {
  const [open, heard] = [new Set(), []];
  let attached: { write(frame): void };
  function welcome(stream) {
    open.add(stream);
    stream.on("cancelled", () => open.delete(stream)).on("end", () => stream.end());
    stream.resume().write({ welcome: {} });
  }
  function attach(stream) {
    attached = stream.on("data", (frame) => {
      heard.push(frame);
      stream.write({ drained: frame.drain, settled: frame.results.map(({ fence }) => fence) });
    });
    welcome(stream);
  }
  const server = new Server();
  const methods = { exchange: RouterService.method.exchange, attach: AgentService.method.attach };
  server.addService(
    { exchange: methodDefinition(methods.exchange), attach: methodDefinition(methods.attach) },
    { exchange: welcome, attach },
  );
  const port = await new Promise((resolve) =>
    server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
  );
  onTestFinished(() => server.forceShutdown());
  const mesh = await connect({ url: `127.0.0.1:${port}` });
  onTestFinished(() => mesh.close({ timeoutMs: 0 }));
  const agent = await mesh.serve({ name: "scripted", capabilities, ...card });
  const results = () => heard.flatMap((frame) => frame.results.map(({ fence, result }) => `${fence} ${result.case}`));
  return { mesh, agent, open, heard, results, send: (frame) => attached.write(frame) };
}

const assignment = (fence, rest = {}) => ({ taskId: "task", fence, capability: "work", ...rest });

test("told to leave, an agent finishes what it has, says why it left, and holds no stream or listener", async () => {
  const listeners = process.listenerCount("SIGTERM");
  let finish: (output) => void;
  const { agent, open, heard, results, send } = await scriptedAgent({
    work: () => new Promise((end) => (finish = end)),
  });
  expect([open.size, process.listenerCount("SIGTERM")]).toEqual([2, listeners + 1]);
  send({ assignments: [assignment("1")], leave: true });
  await expect.poll(() => heard.some(({ drain }) => drain)).toBe(true);
  finish("done");
  expect([await agent.closed, results()]).toEqual(["drained", ["1 output"]]);
  await expect.poll(() => open.size).toBe(0);
  expect(process.listenerCount("SIGTERM")).toBe(listeners);
});

test("an agent that calls nobody holds one stream, and its program opens the other when it needs it", async () => {
  const { mesh, agent, open } = await scriptedAgent({ work() {} });
  const paths = () => [...open].map((stream) => stream.getPath().split("/").at(-1)).sort();
  await expect.poll(paths).toEqual(["Attach"]);
  await agent.close();
  await expect.poll(paths).toEqual(["Exchange"]);
  await mesh.serve({ name: "again", capabilities: { work() {} } });
  await expect.poll(paths).toEqual(["Attach"]);
  const waiting = new AbortController();
  const result = mesh.task("some").result({ signal: waiting.signal });
  await expect.poll(paths).toEqual(["Attach", "Exchange"]);
  waiting.abort();
  await expect(result).rejects.toMatchObject({ reason: "CANCELED" });
});

test("a start that comes twice, or after an abort, starts nothing more", async () => {
  let runs = 0;
  const { results, send } = await scriptedAgent({ work: () => ++runs });
  send({ assignments: ["1", "2"].map((fence) => assignment(fence, { awaitStart: true })) });
  send({ starts: ["1", "2", "2"], aborts: [{ fence: "1" }] });
  await expect.poll(results).toEqual(["2 output"]);
  expect(runs).toBe(1);
});

test.each([
  ["obeys its signal is run", (signal) => new Promise((end) => signal.addEventListener("abort", end)), "2 output"],
  ["goes on is handed back", () => new Promise(() => {}), "2 unstarted"],
])("work for the slot of an aborted handler that %s", async (_, wait, result) => {
  const work = (_input, { attempt, signal }) => attempt === 2 || wait(signal);
  const { results, send } = await scriptedAgent({ work }, { concurrency: 1 });
  send({ assignments: [assignment("1")] });
  send({ aborts: [{ fence: "1" }], assignments: [assignment("2", { attempt: 2 })] });
  await expect.poll(results).toEqual([result]);
});

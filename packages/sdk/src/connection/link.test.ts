import { methodDefinition, ReachError, toStatus } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { RouterService } from "@agent-reach/protocol/router";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test } from "vitest";
import { Caller } from "../caller/caller.ts";
import { Connection } from "./connection.ts";
import { currentTask, runAsTask } from "./current-task.ts";
import { Link } from "./link.ts";

const known = { ...RouterService.method, ...AgentService.method };
const { attach, exchange, getTask, watchTask } = known;

/** A router that does only what a test scripts, such as staying silent. */
async function scripted(handlers) {
  const server = new Server();
  const methods = Object.keys(handlers).map((name) => [name, methodDefinition(known[name])]);
  server.addService(Object.fromEntries(methods), handlers);
  const port = await new Promise((resolve) =>
    server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
  );
  onTestFinished(() => server.forceShutdown());
  return `127.0.0.1:${port}`;
}

async function connectionTo(...scripts) {
  const addresses = await Promise.all(scripts.map(scripted));
  const connection = new Connection({ addresses, namespace: "n", identity: "me", credentials: {} });
  onTestFinished(() => connection.close());
  return connection;
}

const withLease = (connection, leaseMs) => Object.assign(connection, { limits: { ...connection.limits, leaseMs } });
const welcoming = (welcome) => ({ exchange: (stream) => stream.resume().write({ welcome }) });
const ending = (reason) => (stream) => stream.emit("error", toStatus(new ReachError(reason, "scripted")));

function listen(connection, method = exchange) {
  const heard = [];
  const link = new Link(connection, method, {
    welcomed: () => {},
    receive: ({ welcome }) => welcome && heard.push(welcome.routerId),
    broken: ({ message }) => heard.push(message),
    refused: ({ reason }) => heard.push(reason),
  });
  return { link, heard };
}

describe("a link", () => {
  test("says hello, and answers a heartbeat", async () => {
    const frames = [];
    const script = (stream) => stream.on("data", (frame) => frames.push(frame)).write({ welcome: {}, heartbeat: true });
    await listen(await connectionTo({ exchange: script })).link.open(0);
    await expect.poll(() => frames).toMatchObject([{ hello: { protocolVersion: 1 } }, { heartbeat: true }]);
  });

  test("leaves a router that falls silent for its lease", async () => {
    const connection = await connectionTo(welcoming({ routerId: "a", leaseMs: 200 }), welcoming({ routerId: "b" }));
    const { link, heard } = listen(connection);
    await link.open(0);
    await expect.poll(() => heard.at(-1)).toBe("b");
    expect(heard.slice(0, 2)).toEqual(["a", expect.stringContaining("sent nothing for 200 ms")]);
  });

  test.each([
    ["waits longer by a rest", 50, [], 150],
    ["takes any frame for the end of a rest", 3_600_000, [{}], 100],
  ])("%s", async (_name, restMs, later, waitedMs) => {
    function script(stream) {
      for (const frame of [{ welcome: { leaseMs: 100 }, restMs }, ...later]) stream.write(frame);
    }
    const { link, heard } = listen(await connectionTo({ attach: script }), attach);
    await link.open(0);
    await expect.poll(() => heard[1]).toContain(`sent nothing for ${waitedMs} ms`);
  });

  test("leaves a router that never welcomes it", async () => {
    const connection = await connectionTo({ exchange: () => {} }, welcoming({ routerId: "b" }));
    const { link, heard } = listen(withLease(connection, 200));
    await link.open(Number.POSITIVE_INFINITY);
    expect([heard[0], heard.at(-1)]).toEqual([expect.stringContaining("sent nothing"), "b"]);
  });

  test("tries again after a passing failure, and stops at a refusal", async () => {
    const reasons = ["UNAVAILABLE", "INTERNAL", "INVALID_ARGUMENT"];
    const script = (stream) => {
      stream.write({ welcome: { routerId: "a" }, heartbeat: true });
      stream.on("data", ({ heartbeat }) => heartbeat && ending(reasons.shift())(stream));
    };
    const { link, heard } = listen(await connectionTo({ exchange: script }));
    await link.open(0);
    await expect.poll(() => heard).toEqual(["a", "scripted", "a", "scripted", "a", "INVALID_ARGUMENT"]);
    expect(link.live).toBe(false);
  });

  test("fails to open when it is refused, however patient", async () => {
    const { link } = listen(await connectionTo({ exchange: ending("TOO_LARGE") }));
    await expect(link.open(Number.POSITIVE_INFINITY)).rejects.toMatchObject({ reason: "TOO_LARGE" });
  });

  test("does not run its listener as the task that opened it", async () => {
    const tasks = [];
    const link = new Link(await connectionTo(welcoming({})), exchange, {
      welcomed: () => tasks.push(currentTask("n")),
      receive: () => {},
      refused: () => {},
    });
    await runAsTask({ namespace: "n" }, () => link.open(0));
    expect(tasks).toEqual([undefined]);
  });
});

describe("a connection", () => {
  const failing = (reason) => ({ getTask: (_, respond) => respond(toStatus(new ReachError(reason, "scripted"))) });
  const tellingTask = {
    getTask: ({ metadata }, respond) => respond(null, { task: { id: metadata.get("reach-task")[0] } }),
  };

  test("moves a call on after UNAVAILABLE alone, and makes a write as the current task", async () => {
    const connection = await connectionTo(failing("UNAVAILABLE"), tellingTask);
    const task = { namespace: "n", taskId: "t", fence: "f", beginErrand: () => () => {} };
    expect(
      (await runAsTask(task, () => connection.unary(getTask, {}, { principal: connection.author({}) }))).task.id,
    ).toBe("t");
    const refusing = await connectionTo(failing("NOT_FOUND"), tellingTask);
    await expect(refusing.unary(getTask, {})).rejects.toMatchObject({ reason: "NOT_FOUND" });
  });

  test("gives a call up once every router has failed it", async () => {
    const connection = await connectionTo(failing("UNAVAILABLE"), failing("UNAVAILABLE"));
    await expect(connection.unary(getTask, {}, { patienceMs: 0 })).rejects.toMatchObject({ reason: "UNAVAILABLE" });
  });

  test("resumes a stream that falls silent", async () => {
    const oneEvent = (stream) => {
      const seq = stream.request.afterSeq + 1n;
      stream.write({ events: [{ seq }] });
      if (seq === 2n) stream.end();
    };
    const connection = withLease(await connectionTo({ watchTask: oneEvent }), 500);
    const seen = [];
    const options = { patienceMs: Number.POSITIVE_INFINITY };
    for await (const { events } of connection.stream(watchTask, () => ({ afterSeq: seen.at(-1) }), options)) {
      seen.push(events[0].seq);
    }
    expect(seen).toEqual([1n, 2n]);
  });

  test("leaves a stream open when later calls move to a fresh connection", async () => {
    const streams = [];
    const connection = await connectionTo({ watchTask: (stream) => streams.push(stream) && stream.write({}) });
    const responses = connection.stream(watchTask, () => ({}));
    await responses.next();
    connection.avoid(0);
    streams[0].write({ events: [{ seq: 7n }] });
    expect((await responses.next()).value.events).toMatchObject([{ seq: 7n }]);
  });
});

test("a caller sends one frame for a turn, and sends again only what was refused as UNAVAILABLE", async () => {
  const frames = [];
  const script = (stream) => {
    stream.write({ welcome: {} });
    stream.on("data", ({ submissions }) => {
      if (submissions.length === 0) return;
      const [first, ...others] = submissions.map(({ ref }) => ref);
      const again = frames.push(submissions.map(({ task }) => task.id)) > 1;
      stream.write(
        again ? { stored: [first] } : { stored: others, refusals: [{ ref: first, error: { reason: "UNAVAILABLE" } }] },
      );
    });
  };
  const caller = new Caller(await connectionTo({ exchange: script }), JSON.parse);
  await caller.open();
  const ids = (await Promise.all([1, 2, 3].map((input) => caller.submit("c", input, undefined)))).map(({ id }) => id);
  expect(frames).toEqual([ids, [ids[0]]]);
});

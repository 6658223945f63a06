import { defaultLimits, protocolVersion, toPayload } from "@agent-reach/protocol";
import { ContextService } from "@agent-reach/protocol/context";
import { describe, expect, test } from "vitest";
import { bareClient, cardOf, taskSpec } from "../support/bare-stubs.ts";
import { attemptOutcomes, untilArchived, upTo } from "../support/fault-scenes.ts";
import { collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ maxRpcTasks: 20 });

const maxBytes = defaultLimits.maxInlinePayloadBytes;
/** Mostly of three-byte characters, so that a count of characters would be far under the limit. */
const jsonOfBytes = (bytes: number) => `"${"译".repeat(100_000)}${"x".repeat(bytes - 300_002)}"`;
const pastTheLimit = new RegExp(`${maxBytes + 1} bytes.*${maxBytes}`);
const refusal = (reason: string, message: RegExp) => ({
  reason,
  retryable: false,
  message: expect.stringMatching(message),
});

describe.each(["Submit", "Exchange"])("through %s", (rpc) => {
  async function setUpCaller() {
    const scene = await setUp();
    const ran = [];
    await scene.serve({ echo: (input, { id }) => ran.push(id) && input });
    const [door, otherDoor] = await Promise.all(
      scene.mesh.urls.map((url) => {
        const client = bareClient(url, { namespace: scene.namespace });
        return rpc === "Exchange" ? client.exchange() : client;
      }),
    );
    return { ...scene, ran, door, otherDoor, resultOf: ({ id }) => scene.caller.task(id).result() };
  }

  test("a bad task fails alone, with its cause, and is not stored", async () => {
    const { caller, door, ran, resultOf } = await setUpCaller();
    const input = (json) => ({ input: toPayload(json) });
    const tooMany = upTo(33).map(String);
    const cases = [
      [input('{"a":'), "INVALID_INPUT", /input is not JSON/],
      [input(""), "INVALID_INPUT", /input is not JSON/],
      [input("1 2"), "INVALID_INPUT", /input is not JSON/],
      [input(jsonOfBytes(maxBytes + 1)), "TOO_LARGE", pastTheLimit],
      [input("[".repeat(100_000) + "]".repeat(100_000)), "TOO_LARGE", /deeper.*128/],
      [{ capability: "ecko" }, "UNKNOWN_CAPABILITY", /"ecko".*nearest is "echo"/],
      [{ id: "a.b" }, "INVALID_ARGUMENT", /"a.b" is not an id/],
      [{ maxAttempts: 0 }, "INVALID_ARGUMENT", /maxAttempts is 0.*1 to 100/],
      [{ maxAttempts: 101 }, "INVALID_ARGUMENT", /maxAttempts is 101.*1 to 100/],
      [{ delayMs: -1n }, "INVALID_ARGUMENT", /delayMs is -1/],
      [{ backoffMs: -1n }, "INVALID_ARGUMENT", /backoffMs is -1/],
      [{ timeoutMs: 0n }, "INVALID_ARGUMENT", /timeoutMs is 0/],
      [{ idleTimeoutMs: 0n }, "INVALID_ARGUMENT", /idleTimeoutMs is 0/],
      [{ totalTimeoutMs: 2n ** 63n - 1n }, "INVALID_ARGUMENT", /totalTimeoutMs is 9223/],
      [{ selector: { version: "newest" } }, "INVALID_ARGUMENT", /"newest" is not a semver range/],
      [{ selector: { instance: "*" } }, "INVALID_ARGUMENT", /instance "\*" is not an id/],
      [{ selector: { agentTags: tooMany } }, "TOO_LARGE", /33 tags.*32/],
      [{ labels: Object.fromEntries(tooMany.map((name) => [name, ""])) }, "TOO_LARGE", /33 labels.*32/],
      [{ contextId: "unwritten" }, "NOT_FOUND", /unwritten/],
      [{ parent: { taskId: "nobody", fence: "1" } }, "CANCELED", /nobody is over/],
    ];
    const good = [];
    for (const [fault, reason, message] of cases) {
      const [before, after] = [taskSpec("echo", '"before"'), taskSpec("echo", '"after"')];
      const answers = await door.submit(before, taskSpec("echo", "null", fault), after);
      expect.soft(answers.map(({ error }) => error)).toMatchObject([undefined, refusal(reason, message), undefined]);
      expect(await Promise.all([before, after].map(resultOf))).toEqual(["before", "after"]);
      good.push(before.id, after.id);
    }
    expect(ran).toEqual(good);
    expect((await caller.tasks()).tasks.map(({ id }) => id).sort()).toEqual(good.toSorted());
  });

  test("payloads at the limit come back whole, though together they fill more than a message", async () => {
    const { door, resultOf } = await setUpCaller();
    const json = jsonOfBytes(maxBytes);
    const tasks = upTo(10).map(() => taskSpec("echo", json));
    await Promise.all([door.submit(...tasks.slice(0, 5)), door.submit(...tasks.slice(5))]);
    const outputs = await Promise.all(tasks.map(resultOf));
    expect(outputs.map((output) => JSON.stringify(output) === json)).toEqual(Array(10).fill(true));
  });

  test("a batch past its limit is refused whole, and one at the limit is taken", async () => {
    const { door, ran, resultOf } = await setUpCaller();
    const batchOf = (count) => upTo(count).map((n) => taskSpec("echo", `${n}`));
    const errors = await door.submit(...batchOf(21)).then(
      (answers) => answers.map(({ error }) => error),
      (error) => [error],
    );
    expect(errors).toMatchObject(Array(rpc === "Submit" ? 1 : 21).fill(refusal("TOO_LARGE", /21 tasks.*20/)));

    const full = batchOf(20);
    await door.submit(...full);
    expect(await Promise.all(full.map(resultOf))).toEqual(upTo(20));
    expect(ran).toHaveLength(20);
  });

  test("a submit that is repeated, on any replica and at any stage, runs once", async () => {
    const { mesh, namespace, caller, door, otherDoor, ran, resultOf, serve } = await setUpCaller();
    const task = taskSpec("echo", "1", { selector: { agent: "later" } });
    async function repeat() {
      const answers = await Promise.all([door.submit(task, task), otherDoor.submit(task, task)]);
      expect(answers.flat().map(({ taskId, error }) => error ?? taskId)).toEqual(Array(4).fill(task.id));
    }
    await repeat();
    const [other] = await door.submit({ ...task, input: toPayload("2") });
    expect(other.error).toMatchObject(refusal("IDEMPOTENCY_CONFLICT", /other input/));

    const finish = gate();
    const echo = (input, { id }) => ran.push(id) && finish.opened.then(() => input);
    await serve({ echo }, { name: "later" });
    await untilState(caller.task(task.id), "running");
    await repeat();
    finish.open();
    expect(await resultOf(task)).toBe(1);
    await repeat();
    await untilArchived(mesh, namespace, [task.id]);
    await repeat();

    expect(await caller.call("echo", "behind it", { agent: "later" })).toBe("behind it");
    expect(ran.filter((id) => id === task.id)).toHaveLength(1);
  });
});

test("on Exchange, a submission with no task or no id, and a wait for a bad id, fail alone", async () => {
  const { mesh, namespace, serve } = await setUp();
  await serve({ echo: (input) => input });
  const exchange = await bareClient(mesh.urls[0], { namespace }).exchange();
  const good = taskSpec("echo", "1");
  const answers = await exchange.submit(undefined, { ...good, id: "" }, good);
  expect(answers.map(({ error }) => error?.reason)).toEqual(["INVALID_ARGUMENT", "INVALID_ARGUMENT", undefined]);

  exchange.send({ unwaits: ["never"], waits: ["*", "unknown", good.id].map((taskId) => ({ taskId })) });
  const outcomes = () =>
    exchange.all("outcomes").map((each) => [each.taskId, each.error?.reason ?? each.output.body.value]);
  await expect
    .poll(() => Object.fromEntries(outcomes()))
    .toEqual({ "*": "INVALID_ARGUMENT", unknown: "NOT_FOUND", [good.id]: "1" });
});

test("a newer protocol version is refused by name, and leaves no instance behind", async () => {
  const { mesh, namespace, caller } = await setUp();
  const client = bareClient(mesh.urls[0], { namespace });
  const hello = { protocolVersion: protocolVersion + 1 };
  const tooNew = refusal("INVALID_ARGUMENT", new RegExp(`version ${hello.protocolVersion}.*upgrade`));
  expect(await failureOf(client.exchange(hello))).toMatchObject(tooNew);
  expect(await failureOf(client.attach(cardOf("newer", "work"), { hello }))).toMatchObject(tooNew);

  const { id } = await client.attach(cardOf("current", "work"), { hello: { protocolVersion, features: ["unknown"] } });
  expect(await caller.agents()).toMatchObject([{ id }]);
});

describe("on Attach", () => {
  /** A bare agent with two attempts: one to spoil, and one that must not notice. */
  async function setUpAgent() {
    const scene = await setUp();
    const client = bareClient(scene.mesh.urls[1], { namespace: scene.namespace });
    const agent = await client.attach(cardOf("bare", "work"));
    const [handle, bystander] = await scene.caller.submitMany([{ capability: "work" }, { capability: "work" }]);
    const [attempt, bystanding] = await Promise.all([agent.accept(handle.id), agent.accept(bystander.id)]);
    const emit = ({ fence }, value: string, kind = "deltaJson") =>
      agent.send({ events: [{ fence, data: { case: kind, value } }] });
    async function expectNoHarm() {
      agent.answer(bystanding, '"unharmed"');
      expect(await bystander.result()).toBe("unharmed");
      expect(await attemptOutcomes(bystander)).toEqual(["succeeded"]);
    }
    return { ...scene, client, agent, handle, attempt, emit, expectNoHarm };
  }
  const deltasOf = async (handle) =>
    (await collect(handle.watch())).filter(({ type }) => type !== "state").map(({ data }) => data);

  describe.each([
    ["is not JSON", "{oops", refusal("INVALID_OUTPUT", /is not JSON/)],
    ["is one byte past the limit", jsonOfBytes(maxBytes + 1), refusal("TOO_LARGE", pastTheLimit)],
  ])("what %s", (_fault, json, error) => {
    test.each(["output", "progressJson", "deltaJson"])("as %s fails its own task, for good", async (field) => {
      const { agent, handle, attempt, emit, expectNoHarm } = await setUpAgent();
      if (field === "output") agent.answer(attempt, json);
      else {
        emit(attempt, json, field);
        expect((await agent.abortOf(attempt)).reason).toMatchObject(error);
      }
      expect(await failureOf(handle.result())).toMatchObject(error);
      expect(await attemptOutcomes(handle)).toEqual(["failed"]);
      expect(await deltasOf(handle)).toEqual([]);
      await expectNoHarm();
    });
  });

  test("an event and an output at the limit arrive whole", async () => {
    const { agent, handle, attempt, emit, expectNoHarm } = await setUpAgent();
    const json = jsonOfBytes(maxBytes);
    emit(attempt, json);
    agent.answer(attempt, json);
    const arrived = [await handle.result(), ...(await deltasOf(handle))];
    expect(arrived.map((value) => JSON.stringify(value) === json)).toEqual([true, true]);
    await expectNoHarm();
  });

  test("an error of any length is cut, and cannot pose as the router's verdict", async () => {
    const { agent, handle, attempt, expectNoHarm } = await setUpAgent();
    const value = { reason: "CANCELED", message: "x".repeat(1_000_000), detailsJson: "{oops" };
    agent.send({ results: [{ fence: attempt.fence, result: { case: "error", value } }] });
    const { reason, message, details } = await failureOf(handle.result());
    expect([reason, details]).toEqual(["HANDLER_FAILED", undefined]);
    expect(message).toMatch(/^x{8000,8192}\.\.\. \(cut: .* 1000000 bytes, and the limit is 8192\)$/);
    await expectNoHarm();
  });

  test("a superseded attempt's results, events, children and entries are all refused", async () => {
    const { mesh, namespace, caller, client, agent, handle, attempt: old, emit, expectNoHarm } = await setUpAgent();
    agent.send({ results: [{ fence: old.fence, result: { case: "error", value: { retryable: true } } }] });
    const current = await agent.accept(handle.id, 2);
    const childOf = ({ taskId, fence }) => taskSpec("work", "null", { parent: { taskId, fence } });
    const over = refusal("CANCELED", /attempt.*is over/);

    emit(old, '"stale"');
    agent.answer(old, '"stale"');
    for (const door of [client, await client.exchange()]) {
      expect((await door.submit(childOf(old)))[0].error).toMatchObject(over);
    }
    const staleHandler = bareClient(mesh.urls[0], { namespace, attempt: old });
    expect(await failureOf(staleHandler.unary(ContextService.method.writeEntries, { entries: [{}] }))).toMatchObject(
      over,
    );

    // Nor does it help to name the attempt on a new stream, or to answer for another instance's.
    const returned = await bareClient(mesh.urls[0], { namespace }).attach(cardOf("bare", "other"), { attempts: [old] });
    await returned.abortOf(old);
    returned.answer(old, '"stale"');
    returned.answer(current, '"not its own"');
    await expect.poll(() => returned.all("settled")).toEqual([old.fence, current.fence]);

    const [child] = await client.submit(childOf(current));
    emit(current, '"fresh"');
    agent.answer(current, '"fresh"');
    agent.answer(current, '"repeated"');
    expect(await handle.result()).toBe("fresh");
    expect(await deltasOf(handle)).toEqual(["fresh"]);
    expect((await caller.tasks({ rootId: handle.id })).tasks.map(({ id }) => id)).toEqual([child.taskId, handle.id]);
    await expectNoHarm();
  });
});

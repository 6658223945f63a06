import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const twoRouters = useTwoRouters();

/** `ask` starts a task whose handler asks, and gives its handle with the open question. */
async function scene() {
  const parts = await twoRouters();
  const { caller, serve } = parts;
  const open = async (count = 1, filter = {}) => {
    await expect.poll(async () => (await caller.questions(filter)).questions).toHaveLength(count);
    return (await caller.questions(filter)).questions;
  };
  async function ask(text, options = {}) {
    await serve({ asker: (_, task) => task.ask(text, options) });
    const handle = await caller.submit("asker", null, { labels: { order: "7" } });
    return { handle, question: (await open())[0] };
  }
  async function listen() {
    const heard = [];
    await caller.subscribe("reach.question.*", ({ topic, data }) => heard.push({ topic, ...data }));
    return heard;
  }
  return { ...parts, open, ask, listen };
}

describe("a question", () => {
  test("is listed, announced and answered, while its asker's slot serves other work", async () => {
    const { caller, join, listen, open, serve } = await scene();
    const heard = await listen();
    const schema = z.object({ amount: z.number().max(100), note: z.string().default("none") });
    await serve(
      {
        echo: (input) => input,
        async refund(_, { ask }) {
          const { value, by, at } = await ask("How much?", { schema, approvers: ["finance-lead"], timeoutMs: 60_000 });
          return { value, by, at: at.getTime() };
        },
      },
      { concurrency: 1 },
    );
    const handle = await caller.submit("refund", null, { labels: { order: "7" } });
    const [question] = await open();
    const facts = { kind: "question", text: "How much?", taskId: handle.id, capability: "refund", agent: "worker" };
    expect(question).toMatchObject({ ...facts, requester: "tester", approvers: ["finance-lead"] });
    expect(question.schema.properties.amount).toEqual({ type: "number", maximum: 100 });
    expect(question.deadline - question.askedAt).toBe(60_000);
    expect(await caller.call("echo", 1)).toBe(1);
    await expect
      .poll(async () => (await caller.why(handle.id)).message)
      .toContain('"finance-lead" to answer "How much?"');
    expect((await caller.why(handle.id)).nextStep).toContain(`reach answer ${question.id} JSON --identity NAME`);

    const { at } = await (await join({ identity: "finance-lead" })).answer(question.id, { amount: 40 });
    expect(await handle.result()).toEqual({ value: { amount: 40, note: "none" }, by: "finance-lead", at: +at });
    expect(await caller.questions()).toEqual({ questions: [], total: 0 });
    await expect
      .poll(() => heard)
      .toMatchObject([
        {
          topic: "reach.question.asked",
          id: question.id,
          ...facts,
          labels: { order: "7" },
          approvers: ["finance-lead"],
        },
        { topic: "reach.question.answered", id: question.id, by: "finance-lead", value: { amount: 40 } },
      ]);
  });

  test("stays open after an answer that misses its schema, or comes from somebody who may not give it", async () => {
    const { ask, caller, join } = await scene();
    const { handle, question } = await ask("How many?", { schema: { type: "integer" }, approvers: ["finance-lead"] });
    const lead = await join({ identity: "finance-lead" });
    expect(await failureOf(lead.answer(question.id, "three"))).toMatchObject({
      reason: "INVALID_INPUT",
      message: expect.stringContaining("answer must be integer"),
    });
    expect(await failureOf(caller.answer(question.id, 3))).toMatchObject({
      reason: "PERMISSION_DENIED",
      message: expect.stringContaining('is for "finance-lead"'),
    });
    const pointer = { reason: "NOT_FOUND", message: expect.stringContaining(`waits for question ${question.id}`) };
    await expect.poll(() => failureOf(lead.answer(handle.id, 3))).toMatchObject(pointer);
    await lead.answer(question.id, 3);
    expect(await handle.result()).toMatchObject({ value: 3 });
  });

  test("is asked again if only a Zod refinement refuses its answer", async () => {
    const { ask, caller, open } = await scene();
    const schema = z.number().refine((n) => n % 2 === 0, "must be even");
    const { handle, question } = await ask("How many?", { schema, key: "count" });
    await caller.answer(question.id, 3);
    const [again] = await open();
    expect(again.text).toMatch(/^How many\?\n.*must be even/s);
    await caller.answer(again.id, 4);
    expect(await handle.result()).toMatchObject({ value: 4 });
  });

  test("takes one of two answers, takes that one again, and tells a late one what happened", async () => {
    const { ask, join, mesh } = await scene();
    const { handle, question } = await ask("Which?");
    const people = await Promise.all(mesh.urls.map((url, at) => join({ url, identity: `person-${at}` })));
    const settled = await Promise.allSettled(people.map((person, at) => person.answer(question.id, at)));
    expect(settled.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    const won = settled.findIndex(({ status }) => status === "fulfilled");
    expect(await handle.result()).toMatchObject({ value: won, by: `person-${won}` });
    const late = { reason: "VERSION_CONFLICT", message: expect.stringContaining(`"person-${won}" answered it`) };
    expect(settled[1 - won].reason).toMatchObject(late);
    expect(await people[won].answer(question.id, won)).toEqual(settled[won].value);
    expect(await failureOf(people[won].answer(question.id, "other"))).toMatchObject(late);
  });

  test("is closed once when an answer, its timeout and a cancel race, and all are told the same", async () => {
    const { caller, host, listen } = await scene();
    const heard = await listen();
    const races = Array.from({ length: 40 }, async (_, at) => {
      const handle = await caller.submit("reach.ask", { question: "Now?", timeoutMs: 1 + 5 * at, defaultJson: "0" });
      const [answer] = await Promise.allSettled([host.answer(handle.id, 1), at % 2 && handle.cancel()]);
      const { state, output } = await handle.get();
      if (answer.status === "fulfilled") expect([state, output.value]).toEqual(["succeeded", 1]);
      else {
        const [words, value] = state === "canceled" ? ["was canceled", undefined] : ["timed out", 0];
        expect(answer.reason).toMatchObject({ reason: "VERSION_CONFLICT", message: expect.stringContaining(words) });
        expect(output?.value).toBe(value);
      }
      return [handle.id, `reach.question.${answer.status === "fulfilled" ? "answered" : "closed"}`];
    });
    const expected = await Promise.all(races);
    const closings = () => heard.filter(({ topic }) => topic !== "reach.question.asked");
    await expect
      .poll(() =>
        closings()
          .map(({ id, topic }) => [id, topic])
          .sort(),
      )
      .toEqual(expected.sort());
    expect((await caller.questions()).total).toBe(0);
  });

  test("gives its default at its timeout, under a name that nobody can answer with, or else fails", async () => {
    const { ask, caller, join, listen, serve } = await scene();
    const heard = await listen();
    await serve({ hasty: (options, task) => task.ask("Go on?", { timeoutMs: 20, ...options }) });
    expect(await caller.call("hasty", { default: null })).toMatchObject({ value: null, by: "reach.timeout" });
    const { cause } = await failureOf(caller.call("hasty", {}));
    expect(cause).toMatchObject({ reason: "TIMED_OUT", message: 'nobody answered "Go on?" within 20 ms' });
    expect((await failureOf(caller.answer(cause.taskId, true))).message).toContain("it timed out");
    await expect
      .poll(() =>
        heard.filter(({ topic }) => topic === "reach.question.closed").map(({ reason, value }) => [reason, value]),
      )
      .toEqual([
        ["timeout", null],
        ["timeout", undefined],
      ]);

    const { question } = await ask("Go on?");
    const poser = await join({ identity: "reach.timeout" });
    expect((await failureOf(poser.answer(question.id, true))).reason).toBe("PERMISSION_DENIED");
  });

  test("that could never be answered is refused at once, and its asker is not retried", async () => {
    const { caller, serve } = await scene();
    const cases = [
      ["Q", { schema: { type: "boolean" }, timeoutMs: 60_000, default: "no" }, "default must be boolean"],
      ["Q", { schema: z.number().refine((n) => n > 0), timeoutMs: 60_000, default: 0 }, "the default does not fit"],
      ["Q", { default: 1 }, "a default but no timeout"],
      ["Q", { schema: { type: "bool" } }, "not a usable JSON Schema"],
      ["Q", { approvers: [] }, "nobody could answer"],
      ["Q", { approver: "x" }, 'the nearest is "approvers"'],
      [" ", {}, "has no text"],
    ];
    await serve({ asker: (at, task) => task.ask(cases[at][0], cases[at][1]) });
    for (const [at, [, , expected]] of cases.entries()) {
      const { cause, taskId } = await failureOf(caller.call("asker", at));
      expect(cause).toMatchObject({ reason: "INVALID_ARGUMENT", message: expect.stringContaining(expected) });
      expect((await caller.task(taskId).get()).attempts).toHaveLength(1);
    }
    expect((await caller.questions()).total).toBe(0);
  });

  test("goes when its asker ends", async () => {
    const { ask, caller, listen, open } = await scene();
    const heard = await listen();
    const { handle, question } = await ask("Still there?");
    await handle.cancel();
    await open(0);
    expect((await failureOf(caller.answer(question.id, true))).message).toContain(`its parent ${handle.id} ended`);
    await expect.poll(() => heard.at(-1)).toMatchObject({ topic: "reach.question.closed", reason: "canceled" });
  });

  test("cannot be answered by a handler in its own trace, unless that agent is among its approvers", async () => {
    const { caller, host, open, serve } = await scene();
    const asked = gate<string[]>();
    await serve({
      async both(_, { ask }) {
        const named = ask("Named?", { approvers: ["worker"] });
        ask("Anybody?");
        const [forAnybody, forWorker] = await asked.opened;
        const { reason } = await failureOf(host.answer(forAnybody, 1));
        await host.answer(forWorker, 2);
        return [reason, (await named).by];
      },
    });
    const result = caller.call("both");
    asked.open((await open(2)).sort((a, b) => a.text.localeCompare(b.text)).map(({ id }) => id));
    expect(await result).toEqual(["PERMISSION_DENIED", "worker"]);
  });

  test("keeps every digit of its answer and its default on a verbatim mesh", async () => {
    const { join, open } = await scene();
    const exact = await join({ identity: 'a","value":' }, connectVerbatim);
    const [big, schema] = ["[18446744073709551617, 1.0]", z.array(z.number())];
    const asker = async (_, { ask }) => {
      const byDefault = await ask("One?", { schema, timeoutMs: 1, default: new JsonText(big) });
      const { value, by } = await ask("Two?", { schema });
      return [byDefault.value.text, value.text, by];
    };
    await exact.serve({ name: "exact", capabilities: { asker } });
    const result = exact.call("asker");
    await expect.poll(async () => (await exact.questions()).questions[0]?.text).toBe("Two?");
    await exact.answer((await open())[0].id, new JsonText(big));
    expect(JSON.parse((await result).text)).toEqual([big, big, 'a","value":']);
  });

  test("is listed oldest first, in pages that hold while others are answered", async () => {
    const { caller, serve } = await scene();
    const all = Array.from({ length: 300 }, (_, at) => `Q${at}`);
    const approversOf = (text) => [text === "Q280" ? "legal" : "tester"];
    await serve({ many: (_, { ask }) => Promise.all(all.map((text) => ask(text, { approvers: approversOf(text) }))) });
    await caller.submit("many", null, { labels: { order: "7" } });
    await expect.poll(async () => (await caller.questions({ limit: 1 })).total).toBe(300);
    const first = await caller.questions({ limit: 100 });
    await caller.answer(first.questions[0].id, true);
    const rest = await caller.questions({ limit: 1000, page: first.next });
    expect([rest.total, rest.next]).toEqual([299, undefined]);
    expect([...first.questions, ...rest.questions].map(({ text }) => text)).toEqual(all);
    const texts = async (filter) => (await caller.questions(filter)).questions.map(({ text }) => text);
    expect(await texts({ approver: "legal" })).toEqual(["Q280"]);
    expect(await texts({ labels: { order: "7" }, capability: "many", limit: 2 })).toEqual(["Q1", "Q2"]);
    expect(await texts({ labels: { order: "8" } })).toEqual([]);
    expect(await texts({ kind: "approval" })).toEqual([]);
  });

  test("outlasts its agent and every router, and is asked once", async () => {
    const { caller, mesh, open, serve } = await scene();
    const capabilities = { asker: (_, task) => task.ask("Deploy?") };
    const agent = await serve(capabilities);
    const handle = await caller.submit("asker");
    const [question] = await open();
    await untilState(handle, "suspended");
    await agent.close();
    await untilState(handle, "waiting");
    await Promise.all([mesh.stopRouter(0), mesh.stopRouter(1)]);
    await Promise.all([mesh.startRouter(0), mesh.startRouter(1)]);
    expect(await open()).toEqual([question]);
    await caller.answer(question.id, "yes");
    await serve(capabilities);
    expect(await handle.result()).toMatchObject({ value: "yes", by: "tester" });
    expect((await caller.tasks({ rootId: handle.id, capability: "reach.ask" })).tasks).toHaveLength(1);
  });
});

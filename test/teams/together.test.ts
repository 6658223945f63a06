import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { aborted, failureOf, gate, useTwoRouters } from "../support/two-routers.ts";

const twoRouters = useTwoRouters();
const never = (_, task) => aborted(task.signal);
const broken = () => {
  throw new PermanentError("no model");
};

/** An agent of each name that offers "review": a function is its handler, and anything else its output. */
async function scene(reviewers) {
  const parts = await twoRouters();
  const asked = [];
  const offer = (name, reply, card = {}) => {
    const review = (input, task) => {
      asked.push(name);
      return typeof reply === "function" ? reply(input, task) : reply;
    };
    return parts.serve({ review }, { name, ...card });
  };
  await Promise.all(Object.entries(reviewers).map(([name, reply]) => offer(name, reply)));
  return { ...parts, asked, offer };
}

describe("gather", () => {
  test("asks each agent once, however many instances it has, and lists those that fail", async () => {
    const { caller, offer, asked } = await scene({ a: 1, "~panel": 2, c: broken });
    await offer("a", 1);
    expect(await caller.gather("review", null)).toEqual({
      replies: [
        { agent: "a", output: 1 },
        { agent: "~panel", output: 2 },
      ],
      missing: [{ agent: "c", reason: "HANDLER_FAILED", message: expect.stringContaining("no model") }],
      quorate: false,
    });
    expect(asked.sort()).toEqual(["a", "c", "~panel"]);
  });

  test("chooses by count, tags and version", async () => {
    const { caller, offer } = await scene({ a: 1, b: 2 });
    await offer("c", 3, { tags: ["senior"], version: "2.0.0" });
    expect((await caller.gather("review", null, { count: 2 })).replies).toHaveLength(2);
    for (const options of [{ agentTags: ["senior"] }, { version: "^2" }]) {
      expect((await caller.gather("review", null, options)).replies).toEqual([{ agent: "c", output: 3 }]);
    }
  });

  test("returns at a quorum and cancels the rest, or at the deadline with what it has", async () => {
    const { caller } = await scene({ a: 1, b: 2, slow: never });
    const early = await caller.gather("review", 1, { quorum: 2, labels: { poll: "early" } });
    expect(early).toMatchObject({ quorate: true, missing: [{ agent: "slow", reason: "CANCELED" }] });
    await expect
      .poll(async () => (await caller.tasks({ labels: { poll: "early" } })).tasks.map(({ state }) => state).sort())
      .toEqual(["canceled", "succeeded", "succeeded"]);

    const late = await caller.gather("review", 2, { deadlineMs: 500 });
    expect(late.quorate).toBe(false);
    expect(late.missing).toContainEqual(expect.objectContaining({ agent: "slow", reason: "TIMED_OUT" }));
  });

  test("in a handler that runs again gives the same replies, and asks nobody twice", async () => {
    const { caller, serve, offer, asked } = await scene({ "~panel": 1, b: 2, slow: never });
    const seen = [];
    await serve({
      async chair(_, task) {
        seen.push(await caller.gather("review", null, { quorum: 2 }));
        if (task.attempt > 1) return;
        await offer("a", 0);
        throw new Error("crash");
      },
    });
    await caller.call("chair");
    expect(seen).toEqual([seen[0], seen[0]]);
    expect(asked.filter((name) => name !== "slow").sort()).toEqual(["b", "~panel"]);
  });

  test("names what is wrong with a request", async () => {
    const { caller, serve } = await scene({ a: 1 });
    await serve({ strict: { input: { type: "string" }, handler: () => 1 } });
    const refusal = async (...request) => {
      const { reason, message } = await failureOf(caller.gather(...request));
      return `${reason}: ${message}`;
    };
    expect(await refusal("review", 1, { count: 2, deadlineMs: 50 })).toMatch(/^NO_AGENT: it takes 2 .* only "a"/);
    expect(await refusal("review", 1, { count: 2, quorum: 3 })).toContain("a quorum of 3 cannot be reached");
    expect(await refusal("review", 1, { agent: "a" })).toContain('no option "agent"');
    expect(await refusal("review", 1, { version: "newest" })).toContain("not a semver range");
    expect(await refusal("reveiw", 1)).toMatch(/^UNKNOWN_CAPABILITY/);
    expect(await refusal("strict", 1)).toMatch(/^INVALID_INPUT/);
  });

  test("is cancelled with its tasks by its signal", async () => {
    const running = gate<AbortSignal>();
    const { caller } = await scene({ a: (_, task) => running.open(task.signal) ?? aborted(task.signal) });
    const control = new AbortController();
    const gathered = failureOf(caller.gather("review", null, { signal: control.signal }));
    const signal = await running.opened;
    control.abort();
    expect((await gathered).reason).toBe("CANCELED");
    expect((await aborted(signal)).reason).toBe("CANCELED");
  });
});

describe("decide", () => {
  const choices = ["approve", "reject"];

  test("lets a rule decide before anybody is asked", async () => {
    const { caller, asked } = await scene({ a: "approve" });
    const rules = [() => undefined, ({ lines }) => lines > 500 && { verdict: "reject", reason: "too long" }];
    const decision = await caller.decide("review", { lines: 900 }, { rules, choices });
    expect(decision).toMatchObject({ verdict: "reject", by: "rule", reason: "too long", ballots: [] });
    expect(asked).toEqual([]);
    expect((await caller.decide("review", { lines: 9 }, { rules, choices })).by).toBe("vote");
  });

  test("counts blind ballots, and writes them to the hub with the decision", async () => {
    const contexts = [];
    const blind = (output) => (_, task) => contexts.push(task.context) && output;
    const { caller, serve } = await scene({
      a: blind("Approve."),
      b: blind({ verdict: " approve", reason: "tidy" }),
      c: blind("reject"),
      d: blind("maybe"),
    });
    await serve({
      async author() {
        const notes = await caller.context.write({ content: "trust me" });
        return { notesId: notes.id, ...(await caller.decide("review", { diff: "+1" }, { choices })) };
      },
    });
    const { notesId, entryId, ...decision } = await caller.call("author");
    expect(decision).toEqual({
      verdict: "approve",
      by: "vote",
      tally: [
        { verdict: "approve", votes: 2 },
        { verdict: "reject", votes: 1 },
      ],
      ballots: [
        { agent: "a", verdict: "approve" },
        { agent: "b", verdict: "approve", reason: "tidy" },
        { agent: "c", verdict: "reject" },
      ],
      missing: [{ agent: "d", reason: "INVALID_OUTPUT", message: expect.stringContaining('"maybe"') }],
    });
    expect(contexts).toEqual([undefined, undefined, undefined, undefined]);
    expect(await caller.context.get(entryId)).toMatchObject({
      type: "decision",
      parents: [notesId],
      content: { capability: "review", input: { diff: "+1" }, ...decision },
    });
  });

  test("gives a tie to an agent, with the ballots, the notes and every digit", async () => {
    const { join } = await scene({ a: "approve", b: "reject" });
    const verbatim = await join({}, connectVerbatim);
    let dossier = "";
    const judge = ({ text }) => {
      dossier = text;
      return { verdict: "Reject", reason: "risky" };
    };
    await verbatim.serve({ name: "judge", capabilities: { judge } });
    const options = { arbiter: { capability: "judge" }, notes: "urgent" };
    const decision = await verbatim.decide("review", new JsonText("18446744073709551617"), options);
    expect(decision).toMatchObject({ verdict: "reject", by: "arbiter", arbiter: "judge", reason: "risky" });
    expect(dossier).toContain('"input":18446744073709551617,');
    expect(JSON.parse(dossier)).toMatchObject({ impasse: "tie", notes: "urgent", choices, ballots: decision.ballots });
  });

  test("takes no ballot from a breaker's fallback", async () => {
    const down = () => Promise.reject(new Error("no model"));
    const { caller, host } = await scene({ a: down, b: down });
    const breaker = { failures: 1, openFor: "1h", fallback: { output: "approve" } };
    const files = [{ name: "p.json", text: JSON.stringify({ kind: "Policy", capability: "review", breaker }) }];
    for (const mesh of [caller, host]) await mesh.config.apply(files);
    expect(await caller.call("review")).toBe("approve");
    expect(await failureOf(caller.decide("review", null))).toMatchObject({
      code: "no_quorum",
      details: { ballots: [], missing: [{ reason: "CIRCUIT_OPEN" }, { reason: "CIRCUIT_OPEN" }] },
    });
  });

  test("gives a tie to a person", async () => {
    const { caller, join } = await scene({ a: "approve", b: { verdict: "reject", reason: "no tests" } });
    const decided = caller.decide("review", "+1", { arbiter: { approvers: ["maintainer"] } });
    await expect.poll(async () => (await caller.questions()).total).toBe(1);
    const [question] = (await caller.questions()).questions;
    expect(question.text).toContain("b: reject (no tests)");
    const maintainer = await join({ identity: "maintainer" });
    expect((await failureOf(maintainer.answer(question.id, "maybe"))).reason).toBe("INVALID_INPUT");
    await maintainer.answer(question.id, "approve");
    expect(await decided).toMatchObject({ verdict: "approve", by: "arbiter", arbiter: "maintainer" });
  });

  test("fails with no arbiter, and a retry asks only the voters that were missing", async () => {
    let mended = false;
    const { caller, serve, asked } = await scene({ a: "approve", b: () => (mended ? "approve" : broken()) });
    await serve({ author: () => caller.decide("review", null) });
    const handle = await caller.submit("author");
    expect((await failureOf(handle.result())).cause).toMatchObject({ reason: "REJECTED", code: "no_quorum" });
    mended = true;
    expect(await (await caller.retry(handle.id)).result()).toMatchObject({ verdict: "approve", by: "vote" });
    expect(asked.sort()).toEqual(["a", "b", "b"]);
  });
});

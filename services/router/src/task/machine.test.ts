import { noPolicies } from "@agent-reach/config/policies";
import { defaultLimits } from "@agent-reach/protocol";
import { AgentCardSchema } from "@agent-reach/protocol/registry";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { openMemoryStore } from "@agent-reach/store";
import { create } from "@bufbuild/protobuf";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { formatPauses } from "../controls/pauses.ts";
import { noControls } from "../controls/view.ts";
import { compileCard } from "../fleet/card.ts";
import { Roster } from "../fleet/roster.ts";
import { keys } from "../keys.ts";
import { rules } from "../rules/all.ts";
import { draftOf } from "./draft.ts";
import { Facts } from "./facts.ts";
import { failure } from "./failures.ts";
import { listingOf } from "./gates.ts";
import { admit, decide } from "./machine.ts";
import { formatHolder, isFinal } from "./record.ts";
import { maxEnclosedLength, parseRecord } from "./record-text.ts";
import { queueIdOf } from "./selector.ts";

const card = (version, inputSchema?) =>
  compileCard(
    create(AgentCardSchema, {
      name: "worker",
      concurrency: 1,
      capabilities: [{ name: "work", version, inputSchemaJson: inputSchema && JSON.stringify(inputSchema) }],
    }),
  );
const rosterOf = (...cards) =>
  new Roster(
    cards.map((card) => ({ card, lastSeenAt: 0 })),
    cards.map((card, index) => ({ instance: `i${index}`, router: "r", card, draining: false })),
  );
const world = (now, facts?, roster = rosterOf(card("1.0.0"))) => ({
  now,
  random: () => 0,
  limits: defaultLimits,
  rules,
  roster,
  controls: noControls,
  facts,
});
const start = 1_000_000;
const principal = { namespace: "default", identity: "me" };
const holder = formatHolder({ instance: "i0", agent: "worker", version: "1.0.0" });
const thrown = { outcome: "failed", error: failure("HANDLER_FAILED", "boom", true) };
const success = { outcome: "succeeded", output: "1", value: 1, offering: undefined };
const cancel = { type: "terminated", state: "canceled", error: failure("CANCELED", "stop", false) };

function submit(spec = {}, { roster = rosterOf(card("1.0.0")), value = null, parent = undefined } = {}) {
  const origin = { caller: "me", replica: "r", now: start, place: 1, limits: defaultLimits };
  const input = JSON.stringify(value);
  const draft = draftOf(create(TaskSpecSchema, { id: "t", capability: "work", ...spec }), input.length, origin);
  const change = admit(
    draft,
    { input, value, parent, principal, authority: principal, unarchived: 0 },
    world(start, undefined, roster),
  );
  if (change.refusal) throw change.refusal;
  return change;
}

const claimed = ({ record }, stamp = 7) => ({ record, version: 1, claim: { stamp, holder, at: start } });
const endAttempt = (change, ending, now = start, facts?) =>
  decide(claimed(change), { type: "attempt-ended", stamp: 7, ending }, world(now, facts));

describe("a task", () => {
  test("that uses no option sets no timer and carries no rule's field", () => {
    const done = endAttempt(submit(), success);
    expect([...submit().writes, ...done.writes].filter(({ index }) => index === keys.timers)).toEqual([]);
    expect(JSON.parse(JSON.stringify(done.record))).not.toHaveProperty("selector");
    expect(done.effects.map(({ type }) => type)).toEqual(["attempted", "ended", "archivable"]);
  });

  test("ignores what a superseded attempt reports", () => {
    const stale = { type: "attempt-ended", stamp: 6, ending: success };
    expect(decide(claimed(submit()), stale, world(start))).toBeUndefined();
  });

  test("backs off twice as long each time, up to the ceiling, and fails when its attempts are spent", () => {
    const waits = [];
    let change = submit({ maxAttempts: 9 });
    while (!isFinal(change.record.state)) {
      change = endAttempt(change, thrown);
      if (change.record.state === "waiting") waits.push(change.record.wait.until - start);
    }
    expect(waits).toEqual([500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
    expect(change.record).toMatchObject({ state: "failed", error: { reason: "HANDLER_FAILED", taskId: "t" } });
  });

  test("spends no attempt on a release, but is not handed round for ever", () => {
    let change = submit({ maxAttempts: 1 });
    while (!isFinal(change.record.state)) change = endAttempt(change, { outcome: "released" });
    expect(change.record.attempts).toHaveLength(101);
    expect(change.record.error.reason).toBe("AGENT_LOST");
  });

  test("that is deferred waits as long as it asks or, if that is no time, backs off", () => {
    const waitsWith = (afterMs) => {
      let change = submit({ maxAttempts: 1 });
      return [1, 2, 3].map(() => {
        change = endAttempt(change, { outcome: "deferred", afterMs, error: thrown.error });
        return change.record.wait.until - start;
      });
    };
    expect([waitsWith(7), waitsWith(0)]).toEqual([
      [7, 7, 7],
      [500, 1000, 2000],
    ]);
  });

  test("with children stays out of history, and leaves a timer to settle them", () => {
    const done = endAttempt(
      submit(),
      success,
      start,
      new Facts().refute({ on: "size", index: keys.followers("t"), atMost: 0 }),
    );
    expect(done.record.holds).toEqual(["followers"]);
    expect(done.effects.map(({ type }) => type)).toEqual(["attempted", "timer", "ended"]);
  });
});

describe("a child", () => {
  const under = (parent, spec = {}, fence = "7") =>
    submit({ id: "child", ...spec }, { parent: { taskId: "t", fence, task: claimed(parent) } });

  test("takes its trace, labels and deadline from its parent's record, and guards on the attempt", () => {
    const parent = submit({ labels: { order: "1" }, totalTimeoutMs: 1000n });
    const child = under(parent, { labels: { part: "a" }, totalTimeoutMs: 5000n });
    expect(child.record).toMatchObject({
      traceId: parent.record.traceId,
      labels: { order: "1", part: "a" },
      deadline: start + 1000,
      hops: 1,
    });
    expect(child.guards).toContainEqual({ on: "claim", id: "t", stamp: 7 });
  });

  test("is refused from a superseded attempt, and fails past the hop limit", () => {
    expect(() => under(submit(), {}, "6")).toThrow(expect.objectContaining({ reason: "CANCELED" }));
    const below = (length) =>
      under({ record: { ...submit().record, chain: Array(length).fill({ id: "a", capability: "above" }) } }).record;
    expect(below(7)).toMatchObject({ hops: 8, state: "queued" });
    expect(below(8)).toMatchObject({ state: "failed", error: { reason: "HOP_LIMIT" } });
  });
});

describe("schemas", () => {
  const [wantsText, wantsNumber] = [card("1.0.0", { type: "string" }), card("2.0.0", { type: "number" })];

  test("drop the versions that refuse an input out of its queue", () => {
    const roster = rosterOf(wantsText, wantsNumber);
    const versionsFor = (value) =>
      roster.match(submit({}, { roster, value }).record).seats.map(({ offering }) => offering.version);
    expect([versionsFor("a"), versionsFor(1)]).toEqual([["1.0.0"], ["2.0.0"]]);
    expect(() => versionsFor([])).toThrow('"work" 2.0.0 refuses the input: input must be number');
  });

  test("of a version that came after the submit are asked at the claim", () => {
    const task = claimed(submit({}, { roster: rosterOf(wantsText), value: "a" }));
    const event = { type: "claimed", stamp: 7, offering: wantsNumber.offerings.get("work"), input: '"a"' };
    const { record } = decide(task, event, world(start));
    expect(record).toMatchObject({ state: "queued", attempts: [] });
    expect(
      rosterOf(wantsText, wantsNumber)
        .match(record)
        .seats.map(({ member }) => member.card),
    ).toEqual([wantsText]);
  });
});

test("a pause that the replica has not heard of keeps a task from its breaker's fallback", async () => {
  const breaker = { failures: 1, openMs: 1000, trials: 1, fallback: { outputJson: "1" } };
  const policies = { ...noPolicies, of: () => ({ defaults: {}, enforced: {}, limits: [], breaker }) };
  const roster = new Roster([{ card: card("1.0.0"), lastSeenAt: 0 }], [], policies);
  const controls = { ...noControls, breakers: new Map([["work", start + 1000]]) };
  const gateAgain = (facts?) =>
    decide(
      { record: submit().record, version: 0 },
      { type: "amended", amend: () => true },
      { ...world(start, facts, roster), controls },
    );
  const store = await openMemoryStore();
  const paused = { version: 1, value: formatPauses([{ kind: "capability", name: "work", by: "me", at: start }]) };
  const writes = [
    { op: "add", index: keys.breakers, member: "work", score: (start + 1000) * 1000 },
    { op: "put", key: keys.pauses, ...paused },
  ];

  const stale = gateAgain();
  const [, result] = await store.commit("default", [{ guards: [], writes }, stale]);
  await store.close();
  expect(stale.record.state).toBe("succeeded");
  expect(stale.guards[result.guard]).toMatchObject({ key: keys.pauses });

  const facts = new Facts();
  facts.records.set(keys.pauses, paused);
  expect(gateAgain(facts).record.state).toBe("queued");
});

test("under any order of events, stale ones too, the store and the record agree and a final state stays", async () => {
  const long = "1".repeat(maxEnclosedLength + 1);
  const endings = [
    success,
    { ...success, output: long },
    thrown,
    { outcome: "released" },
    { outcome: "lost", error: failure("AGENT_LOST", "gone", true) },
  ];
  const step = fc.record({
    act: fc.constantFrom(
      "take",
      "take",
      "run",
      "suspend",
      "end",
      "end",
      "unclaim",
      "cancel",
      "timers",
      "timers",
      "watch",
    ),
    ending: fc.constantFrom(...endings),
    /** Decides on an older copy of the task, as a replica with a stale cache does. */
    age: fc.constantFrom(0, 0, 0, 1, 2),
    passMs: fc.constantFrom(0, 400, 5000),
  });
  const options = fc.record({
    delayMs: fc.constantFrom(0n, 300n),
    totalTimeoutMs: fc.constantFrom(undefined, 20_000n),
  });

  const property = fc.asyncProperty(options, fc.array(step, { maxLength: 40, size: "max" }), async (spec, steps) => {
    let now = start;
    const store = await openMemoryStore({ now: () => now });
    const queueId = queueIdOf({ capability: "work" });
    const indexes = [keys.queue(queueId), keys.queues("work"), keys.held("i0"), keys.unfinished("work"), keys.archive];
    const look = async () => {
      const { records, claims, sizes, ranges } = await store.read("n", {
        records: [keys.task("t"), keys.output("t")],
        claims: ["t"],
        sizes: indexes,
        ranges: [{ index: keys.timers, limit: 9 }],
      });
      const task = { record: parseRecord("t", records[0].value), version: records[0].version, claim: claims[0] };
      return { task, sizes, timers: ranges[0], outputs: [task.record.output, records[1]?.value] };
    };
    await store.commit("n", [submit(spec)]);
    const seen = [await look()];
    for (const { act, ending, age, passMs } of steps) {
      now += passMs;
      const { task, timers } = seen.at(-1 - Math.min(age, seen.length - 1));
      const stamp = task.claim?.stamp ?? 0;
      const due = timers.find(({ score }) => score <= now);
      const event = {
        run: { type: "running", stamp, suspended: false, ranMs: 1 },
        suspend: { type: "running", stamp, suspended: true, ranMs: 1 },
        end: { type: "attempt-ended", stamp, ending },
        unclaim: { type: "unclaimed", stamp },
        cancel: ending === success && cancel,
        timers: due && { type: "timer", kind: due.member.split(":")[0] },
        watch: { type: "watched", replica: `r${age}`, follow: true },
      }[act];
      const take = {
        op: "take",
        queue: indexes[0],
        count: 1,
        held: indexes[2],
        holder,
        listing: listingOf(task.record, queueId),
      };
      const transaction = act === "take" ? { guards: [], writes: [take] } : event && decide(task, event, world(now));
      if (transaction) await store.commit("n", [transaction]);

      const [before, after] = [seen.at(-1), await look()];
      const { record, claim } = after.task;
      const final = isFinal(record.state);
      const queued = record.state === "queued" && !claim;
      expect(after.sizes).toEqual([queued, queued, !!claim, !final, final].map(Number));
      if (["running", "suspended"].includes(record.state)) expect(claim).toBeDefined();
      if (final || record.state === "waiting") expect(claim).toBeUndefined();
      const kinds = [
        ...(!final && spec.totalTimeoutMs ? ["deadline:t"] : []),
        ...(["failed", "timed_out"].includes(record.state) ? ["dead-letters:work"] : []),
        ...(record.state === "waiting" ? ["wake:t"] : []),
      ];
      expect(after.timers.map(({ member }) => member).sort()).toEqual(kinds);
      const outputs = record.outputLength === 1 ? ["1", undefined] : [undefined, long];
      expect(after.outputs).toEqual(record.state === "succeeded" ? outputs : [undefined, undefined]);
      expect(record.attempts.filter(({ outcome }) => outcome !== "released").length).toBeLessThanOrEqual(
        record.maxAttempts,
      );
      if (isFinal(before.task.record.state)) expect(after.task).toEqual(before.task);
      seen.push(after);
    }
    await store.close();
  });
  await fc.assert(property, { seed: 20_261_225, numRuns: 300 });
});

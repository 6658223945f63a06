import { defaultLimits } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { Attempt } from "../agent/attempt.ts";
import { draftTask, upstream } from "./draft.ts";

const runOf = (taskId) => new Attempt({ taskId, fence: "f", contextId: "" }, {});
const draft = (options, parent, input = 1) => draftTask("c", input, options, parent, defaultLimits);

test("a keyed child's id is the SHA-256 of its parent's id and its key, as a version 8 UUID", () => {
  expect(draft({ key: "k" }, runOf("p")).id).toBe("bbe4c563-6278-882d-ab3f-60fd7a97a08b");
});

test("a default key follows from the input, the selector and the occurrence, and from nothing else", () => {
  const run = runOf("p");
  const first = draft({ agentTags: ["a", "b"] }, run).id;
  expect(draft({ agentTags: ["b", "a"], timeoutMs: 5 }, runOf("p")).id).toBe(first);
  const others = [
    draft({ agentTags: ["a", "b"] }, run),
    draft({ agentTags: ["a", "b"] }, runOf("q")),
    draft({ agentTags: ["a", "b"] }, runOf("p"), 2),
    draft({ agentTags: ["a"] }, runOf("p")),
  ];
  expect(new Set([first, ...others.map(({ id }) => id)]).size).toBe(5);
});

test("a child's upstream sibling is named by its key or its id, and changes neither of the child's own", () => {
  const sibling = draft({ key: "fetch" }, runOf("p")).id;
  const { id, key } = draft({}, runOf("p")).spec;
  for (const named of [{ key: "fetch" }, { id: sibling }]) {
    expect(draft({ [upstream]: named }, runOf("p")).spec).toMatchObject({ id, key, upstreamTaskId: sibling });
  }
});

test("a draft does not change with the options that made it", () => {
  const options = { labels: { a: "1" }, agentTags: ["x"], delayMs: 0.2 };
  const { spec } = draft(options);
  options.labels.a = 1n;
  options.agentTags.push(null);
  expect(spec).toMatchObject({ labels: { a: "1" }, selector: { agentTags: ["x"] }, delayMs: 1n });
});

test("a child of a task that is run again has a new id, and the request id of the first run's child", () => {
  const replay = new Attempt({ taskId: "again", requestId: "p", fence: "f", contextId: "" }, {});
  const [first, second] = [draft({}, runOf("p")), draft({}, replay)];
  expect([first.spec.requestId, second.spec.requestId]).toEqual([undefined, first.id]);
  expect(second.id).not.toBe(first.id);
});

test("an item's key is its key in its batch, unless it names a child", () => {
  const item = (parent) => draftTask("c", 1, { key: "k" }, parent, defaultLimits, { name: "nightly" }).spec;
  expect(item(undefined).batch).toEqual({ batch: "nightly", key: "k" });
  expect(item(runOf("p"))).toMatchObject({ id: draft({ key: "k" }, runOf("p")).id, batch: { key: "" } });
});

test.each([
  [{ maxAttemps: 1 }, /no option "maxAttemps"; the nearest is "maxAttempts"/],
  [{ maxAttempts: 1.5 }, /whole number from 1 to 100, not 1.5/],
  [Object.create({ maxAttempts: 2 ** 40 }), /"maxAttempts"/],
  [{ timeoutMs: "5s" }, /"timeoutMs".*milliseconds.*'5s'/],
  [{ timeoutMs: 0 }, /from 1/],
  [{ delayMs: Number.NaN }, /not NaN/],
  [{ delayMs: Number.POSITIVE_INFINITY }, /not Infinity/],
  [{ agentTags: "gpu" }, /must be an array/],
  [{ agentTags: new Array(1) }, /must be a string/],
  [{ agent: "a\udc00" }, /surrogate/],
  [{ agent: "a".repeat(5_000) }, /5000 bytes/],
  [{ context: { id: "e" } }, /must be an id/],
  [{ labels: new Map() }, /must be an object/],
  [{ labels: { order: 123 } }, /label "order" must be a string/],
  [{ labels: JSON.parse('{"__proto__": "x"}') }, /__proto__/],
  [{ labels: { ...Array(33).fill("x") } }, /33 items, and the limit is 32/],
  [{ signal: new AbortController() }, /must be an AbortSignal/],
  [{ priority: "urgent" }, /one of high, normal, low, not 'urgent'/],
  [{ delivery: "exactly-once" }, /one of at_most_once, at_least_once, exactly_once/],
  [{ idempotencyKey: 123 }, /"idempotencyKey".*must be a string/],
  [{ orderingKey: "" }, /"orderingKey".*is empty/],
  [{ dependsOn: "a" }, /must be an array/],
  [{ dependsOn: [Promise.resolve()] }, /a task's id or handle, not Promise/],
  [{ dependsOn: Array(1_001).fill("a") }, /1001 items, and the limit is 1000/],
  [{ onComplete: () => {} }, /"onComplete".*must be a string/],
  [{ key: "k" }, /has no parent/],
  [null, /must be an object/],
])("refuses %o", (options, message) => {
  expect(() => draft(options)).toThrow(message);
});

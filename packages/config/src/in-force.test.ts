import { expect, test } from "vitest";
import { documentsOf, everyField, fixedOutput, inForce, policy } from "./config.suite.ts";
import { policiesOf } from "./in-force.ts";
import { yamlOf } from "./index.ts";

test("every field reaches the router with its meaning", () => {
  expect(inForce(everyField).of("order.create")).toStrictEqual({
    callers: ["order-agent", "shop.*"],
    strategy: { filter: "task.labels.region in candidate.tags", score: "-candidate.cost" },
    patienceMs: 250,
    canary: { version: "2.0.0-rc.1", weight: 2.5, tolerance: 10, maxSlowdown: 1.5 },
    defaults: {
      priority: "high",
      delivery: "at_most_once",
      maxAttempts: { high: 5, low: 1 },
      backoffMs: 0,
      timeoutMs: 5000,
      idleTimeoutMs: 1500,
      totalTimeoutMs: 5_400_000,
      budget: { tokens: 100_000, cost: 2.5 },
    },
    enforced: { delivery: "exactly_once", maxAttempts: { high: 3, normal: 3, low: 3 }, budget: { tasks: 50 } },
    rateLimit: { amount: 100, periodMs: 1000 },
    concurrency: 8,
    queueLimit: { high: 1000, normal: 1000, low: 1000 },
    limits: [
      {
        name: "model-provider",
        requests: { amount: 500, periodMs: 60_000 },
        tokens: { amount: 200_000, periodMs: 60_000 },
        cost: { amount: 2.5, periodMs: 3_600_000 },
      },
    ],
    breaker: { failures: 3, openMs: 60_000, trials: 2, fallback: { outputJson: '{"note":"café\\n值"}' } },
    cacheMs: 600_000,
    redact: undefined,
    surge: undefined,
    alerts: { failures: 2.5, p95: 2000, backlog: 50_000, noAgent: false, untaken: 3_600_000 },
    approval: { if: "input.amount > 100", approvers: ["finance"], timeoutMs: 86_400_000, default: "reject" },
    loops: { similarity: 0.9, ask: { approvers: ["operations"], timeoutMs: 3_600_000 } },
  });
});

test("a policy governs its own capability alone, and is the same object each time", () => {
  const policies = inForce(policy("", "__proto__"));
  expect(policies.of("__proto__")).toEqual({ defaults: {}, enforced: {}, limits: [] });
  expect(policies.of("__proto__")).toBe(policies.of("__proto__"));
  expect([policies.of("constructor"), policies.of("other")]).toEqual([undefined, undefined]);
});

test("an approval or a question with no fields still counts, also once it is written back", () => {
  const text = policy("approval: {}\nloops:\n  ask: {}");
  expect(inForce(text).of("a")).toMatchObject({ approval: {}, loops: { ask: {} } });
  expect(documentsOf(text).map(yamlOf)).toEqual([text]);
});

test("an action's request is not taken for idle within its own timeout, unless its policy says so", () => {
  const action = "kind: Action\nname: a\nhttp: { url: http://orders.internal, timeout: 1h }\n";
  expect(inForce(action).of("a").defaults.idleTimeoutMs).toBeGreaterThan(3_600_000);
  expect(inForce(`${action}---\n${policy("idleTimeout: 1m")}`).of("a").defaults).toEqual({ idleTimeoutMs: 60_000 });
});

test("a breaker has defaults", () => {
  const defaults = { failures: 5, openMs: 30_000, trials: 1 };
  expect(inForce(policy("breaker: {}")).of("a").breaker).toEqual(defaults);
  const { breaker } = inForce(policy("breaker: { fallback: { capability: b } }")).of("a");
  expect(breaker).toEqual({ ...defaults, fallback: { capability: "b" } });
});

test.each([
  [
    "{ id: 18446744073709551617, ratio: 1.0, tiny: -0.10e-400 }",
    '{"id":18446744073709551617,"ratio":1.0,"tiny":-0.10e-400}',
  ],
  ["{ b: 1, 2: x, __proto__: True }", '{"b":1,"2":"x","__proto__":true}'],
  ['[no, 1:30, 2026-01-01, "007", ~, "\\0"]', '["no","1:30","2026-01-01","007",null,"\\u0000"]'],
  ["|\r\n      a\r\n      b", '"a\\nb\\n"'],
  ["null", "null"],
])("the fixed output %j keeps its digits, order and types", (written, outputJson) => {
  expect(inForce(`%YAML 1.1\n---\n${fixedOutput(written)}`).of("a").breaker.fallback).toEqual({ outputJson });
});

test("a newer format is refused by name", () => {
  expect(() => policiesOf('{"v":2,"documents":[]}')).toThrow("has format 2, and this release knows up to 1");
});

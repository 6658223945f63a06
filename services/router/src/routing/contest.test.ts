import { defaultLimits } from "@agent-reach/protocol";
import { SemVer } from "semver";
import { describe, expect, test } from "vitest";
import { Chooser } from "./chooser.ts";
import { Ladder } from "./form.ts";
import { factsOf } from "./strategies/expression.ts";

/** Instances of one capability, and what a replica knows of them. */
function fleet(policy, agents: Record<string, object>) {
  const ladder = new Ladder();
  const clock = { now: 1_000_000 };
  const candidates = Object.entries(agents).map(([name, { version = "1.0.0", profile, offering, ...load }]) => ({
    instance: name,
    offering: {
      capability: "work",
      agent: name,
      version,
      semver: new SemVer(version),
      confidence: 1,
      tags: [],
      metadata: () => ({}),
      ...offering,
    },
    load: { active: 0, concurrency: 10, silentMs: 0, lastChosen: 0, ...load },
  }));
  const chooser = new Chooser(
    { limits: defaultLimits, store: { now: () => clock.now } },
    {
      roster: { current: { policies: { of: () => policy }, match: () => ({ seats: [] }) } },
      controls: { current: { pauses: { of() {} }, breakers: new Map() } },
      forms: { ladderOf: () => ladder },
      profiles: { of: ({ agent }) => agents[agent].profile },
      canaries: { rolloutOf() {} },
    },
  );
  const contest = (preference?) => chooser.contest({ capability: "work", preference }, "", candidates);
  return {
    clock,
    loadOf: (name) => candidates.find(({ instance }) => instance === name).load,
    saw(name, count, sample = {}) {
      for (let n = 0; n < count; n++)
        ladder.add(name, { verdict: "succeeded", latencyMs: 10, cost: 0, ...sample }, clock.now);
    },
    scores: (preference?) =>
      Object.fromEntries(
        contest(preference)
          .ranking()
          .map(({ entry, score }) => [entry.contestant.instance, score]),
      ),
    pick(waitedMs = 0, preference?) {
      const held = contest(preference);
      return chooser.pick(held, held.entries, "take", waitedMs)?.contestant.instance;
    },
  };
}

const failed = { verdict: "failed", latencyMs: undefined };
const refused = { verdict: "refused", latencyMs: undefined };
const profileOf = (performance, rest = {}) => ({
  performance: { ratings: 0, ...performance },
  pairings: [],
  probes: [],
  ...rest,
});

test("load: the weighted sum, with latency over the slowest's, and average vitals for one that reports none", () => {
  const { saw, scores, pick } = fleet(
    { strategy: "load" },
    {
      a: { active: 5, vitals: { cpu: 0.8, memory: 0.1 } },
      b: { active: 1, vitals: { cpu: 0.2, memory: 0.5 } },
      bare: {},
    },
  );
  saw("a", 5, { latencyMs: 50 });
  saw("b", 5, { latencyMs: 200 });
  saw("bare", 5, failed);
  expect(scores().a).toBeCloseTo(0.35 * 0.5 + 0.25 * 0.25 + 0.2 * 0.8 + 0.2 * 0.1);
  expect(scores().b).toBeCloseTo(0.35 * 0.1 + 0.25 + 0.2 * 0.2 + 0.2 * 0.5);
  expect(scores().bare).toBeCloseTo(0.25 + 0.2 * 0.5 + 0.2 * 0.3);
  expect(pick()).toBe("bare");
});

test("profile: confidence, success rate and verification, with their defaults", () => {
  const { scores, pick } = fleet(
    { strategy: "profile" },
    {
      unknown: {},
      proven: { offering: { confidence: 0.5 }, profile: profileOf({ successRate: 0.9 }, { verified: true }) },
    },
  );
  expect(scores()).toEqual({ proven: expect.closeTo(0.15 + 0.36 + 0.3), unknown: expect.closeTo(0.3 + 0.2 + 0.09) });
  expect(pick()).toBe("proven");
});

test("lowest_latency: newcomers, then the quickest that is free, never one that only fails, and the slow again in time", () => {
  const { saw, pick, loadOf, clock } = fleet({ strategy: "lowest_latency" }, { slow: {}, quick: {}, failing: {} });
  saw("slow", 3, { latencyMs: 100 });
  saw("quick", 3);
  expect(pick()).toBe("failing");
  saw("failing", 3, failed);
  saw("quick", 300);
  expect(pick()).toBe("quick");
  loadOf("quick").active = 10;
  expect(pick()).toBe("slow");
  loadOf("quick").active = 0;
  clock.now += 30_000;
  saw("quick", 300);
  expect([pick(), pick()].sort()).toEqual(["failing", "slow"]);
  expect(pick()).toBe("quick");
});

describe("adaptive", () => {
  const policy = { strategy: "adaptive" };
  function pair(other = {}) {
    const made = fleet(policy, { good: {}, other });
    made.saw("good", 20);
    return made;
  }

  test.each([
    ["slower", { latencyMs: 100 }, 90],
    ["dearer", { cost: 3 }, 1000],
    ["failing", failed, 5000],
  ])("a task waits for the good agent before it goes to a %s one", (_, sample, patienceMs) => {
    const { saw, pick, loadOf } = fleet(policy, { good: {}, other: {} });
    saw("good", 20, { cost: 1 });
    saw("other", 10, sample);
    expect(pick()).toBe("good");
    loadOf("good").active = 10;
    expect([pick(patienceMs - 1), pick(patienceMs)]).toEqual([undefined, "other"]);
  });

  test("a failing agent gets one task at a time however old the backlog, and all if the good one is silent", () => {
    const { saw, pick, loadOf, clock } = pair();
    saw("other", 10, failed);
    loadOf("good").active = 10;
    expect([pick(60_000), pick(60_000)]).toEqual(["other", undefined]);
    clock.now += 5000;
    expect(pick(60_000)).toBe("other");
    loadOf("good").silentMs = 10_000;
    expect([pick(), pick()]).toEqual(["other", "other"]);
  });

  test("bad input costs an agent nothing, but one that refuses what others do is passed over", () => {
    const { saw, pick, scores } = pair();
    saw("other", 10, { latencyMs: 15 });
    const before = scores();
    saw("good", 20, refused);
    expect(scores()).toEqual(before);
    saw("other", 1, { latencyMs: 15 });
    expect(pick()).toBe("other");
  });

  test.each([
    ["poor feedback", profileOf({ ratings: 10, feedback: 0.2 })],
    ["a failed probe", profileOf({}, { probes: [{ probe: "p", passed: false }] })],
  ])("%s outweighs being quicker", (_, profile) => {
    const { saw, pick } = pair({ profile });
    saw("other", 20, { latencyMs: 1 });
    expect(pick()).toBe("good");
  });

  test("a newcomer is tried, two tasks at a time, and a retry is never a trial", () => {
    const { pick, loadOf } = pair();
    expect(pick(0, { avoid: ["gone"] })).toBe("good");
    expect(pick()).toBe("other");
    loadOf("other").active = 2;
    expect(pick()).toBe("good");
  });

  test.each(Array.from({ length: 10 }, (_, seed) => seed + 1))(
    "finds the better of two, and again when they swap (seed %i)",
    (seed) => {
      let state = seed * 7919;
      const random = () => {
        state = (state * 48_271) % 2_147_483_647;
        return state / 2_147_483_647;
      };
      const { saw, pick } = fleet(policy, { a: {}, b: {} });
      const picks = Array.from({ length: 2600 }, (_, n) => {
        const name = pick();
        const isBetter = (name === "a") === n < 2000;
        saw(name, 1, random() < (isBetter ? 0.95 : 0.5) ? {} : failed);
        return isBetter;
      });
      const share = (from, to) => picks.slice(from, to).filter(Boolean).length / (to - from);
      expect(share(0, 2000)).toBeGreaterThan(0.92);
      expect(share(2300, 2600)).toBeGreaterThan(0.85);
    },
  );
});

describe("an expression", () => {
  const tagged = (...tags) => ({ offering: { tags } });
  const pickFor = (strategy, task) =>
    fleet({ strategy }, { eu: tagged("eu"), both: tagged("eu", "us"), none: tagged() }).pick(0, {
      facts: factsOf(strategy, () => task),
    });

  test.each([
    ["task.input.regions.all(r, r in candidate.tags)", "both"],
    ["candidate.tags.exists(t, t == task.input.regions[1])", "both"],
    ["cel.bind(n, size(task.input.regions), size(candidate.tags) == n - 1)", "eu"],
    ['task.labels.?agent.orValue(candidate.agent) == "none"', "none"],
    ['task.labels.absent == 1 || candidate.agent == "eu"', "eu"],
    ['candidate.tags.exists(task, task == "us")', "both"],
    [
      'timestamp(task.input.at) < timestamp(candidate.agent == "eu" ? "2031-01-01T00:00:00Z" : "2001-01-01T00:00:00Z")',
      "eu",
    ],
    ["task.labels.absent == candidate.agent", undefined],
    ["task.input.long.contains(candidate.agent)", undefined],
    ["size(candidate.tags)", undefined],
  ])("the filter %s leaves %s", (filter, expected) => {
    const input = { regions: ["eu", "us"], at: "2030-01-01T00:00:00Z", long: "eu".repeat(1000) };
    expect(pickFor({ filter }, { input, labels: {} })).toBe(expected);
  });

  test("tasks share a queue unless the expression can tell them apart", () => {
    const strategy = { filter: 'size(task.input) < 3 || "gpu" in candidate.tags' };
    const facts = ["a", "bc", "long"].map((input) => factsOf(strategy, () => ({ input })));
    expect(new Set(facts).size).toBe(2);
    expect(factsOf({ score: "candidate.cost" }, () => ({}))).toBeUndefined();
  });

  test("an instance whose score fails comes last", () => {
    expect(pickFor({ score: 'candidate.tags[1] == "us" ? -5.5 : 0' }, {})).toBe("both");
  });
});

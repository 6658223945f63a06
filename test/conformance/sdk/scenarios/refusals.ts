// Every SDK draws each limit at the same place, and gives the same reason for what is past it.
import { bytes, echo, notJson, type Scenario } from "../scenario.ts";

const [accepted, invalid, tooLarge] = ["accepted", "INVALID_ARGUMENT", "TOO_LARGE"];
const names = (length: number) => Array.from({ length }, (_, i) => `n${i}`);
const labels = (length: number) => Object.fromEntries(names(length).map((name) => [name, "x"]));
/** Of 256 bytes, and of one more. */
const [longest, tooLong] = [`${"潮".repeat(85)}a`, `${"潮".repeat(85)}ab`];

/** `prepare` gives a function that tries one case. */
const verdicts = (name: string, prepare, cases: [given: unknown, verdict: string][]): Scenario => ({
  name,
  async play(stage) {
    const attempt = await prepare(stage);
    const line = (given, verdict) => `${JSON.stringify(given).slice(0, 70)}: ${verdict}`;
    const found = [];
    for (const [given] of cases) {
      found.push(
        line(
          given,
          await attempt(given).then(
            () => accepted,
            (error) => error.reason ?? error.message,
          ),
        ),
      );
    }
    stage.expect(found).toEqual(cases.map(([given, verdict]) => line(given, verdict)));
  },
});

/** Tries `[method, ...arguments]` on the task of one running handler. */
async function inHandler({ caller, serve }) {
  const task = await new Promise((resolve) => {
    const work = (_, running) => resolve(running) ?? running.aborted;
    serve({ work, echo }).then(() => caller.submit("work"));
  });
  return ([method, ...args]) => task[method](...args.map((arg) => (arg?.gives === undefined ? arg : () => arg.gives)));
}

export const refusals: Scenario[] = [
  verdicts(
    "of a task's options",
    ({ caller, serve }) => serve({ echo }).then(() => (options) => caller.submit("echo", null, options)),
    [
      [{ orderingKey: longest }, accepted],
      [{ orderingKey: tooLong }, tooLarge],
      [{ orderingKey: "" }, invalid],
      [{ orderingKey: "a\nb" }, invalid],
      [{ orderingKey: "\ud83d" }, invalid],
      [{ orderingKey: 7 }, invalid],
      [{ labels: labels(32) }, accepted],
      [{ labels: labels(33) }, tooLarge],
      [{ labels: { n: 1 } }, invalid],
      [{ labels: { n: "" } }, accepted],
      [{ agentTags: "eu" }, invalid],
      [{ agentTags: names(33) }, tooLarge],
      [{ instance: "not an id" }, invalid],
      [{ version: "not a range" }, invalid],
      [{ maxAttempts: 100 }, accepted],
      [{ maxAttempts: 101 }, invalid],
      [{ maxAttempts: 1.5 }, invalid],
      [{ maxAttempts: true }, invalid],
      [{ delayMs: 0 }, accepted],
      [{ delayMs: -1 }, invalid],
      [{ delayMs: 1e15 }, invalid],
      [{ timeoutMs: 0 }, invalid],
      [{ dependsOn: names(1001) }, tooLarge],
      [{ dependsOn: ["unknown"] }, "NOT_FOUND"],
      [{ delivery: "twice" }, invalid],
      [{ budget: {} }, accepted],
      [{ budget: { tokens: -1 } }, invalid],
      [{ allow: ["a.**.b"] }, invalid],
      [{ allow: names(65) }, tooLarge],
    ],
  ),
  verdicts(
    "of an agent's card",
    ({ serve }) =>
      ({ capabilities = { echo }, ...card }) =>
        serve(capabilities, card),
    [
      [{ name: longest }, accepted],
      [{ name: tooLong }, tooLarge],
      [{ version: "one" }, invalid],
      [{ concurrency: 0 }, invalid],
      [{ concurrency: 100_001 }, tooLarge],
      [{ tags: names(33) }, tooLarge],
      [{ metadata: [1] }, invalid],
      [{ capabilities: { "": echo } }, invalid],
      [{ capabilities: { a: { description: "no handler" } } }, invalid],
      [{ capabilities: { a: { handler: echo, input: { type: "strung" } } } }, invalid],
      [{ capabilities: { a: { handler: echo, colour: "red" } } }, invalid],
    ],
  ),
  verdicts("of what a handler asks of its task", inHandler, [
    [["emit", notJson], invalid],
    [["emit", bytes("a")], invalid],
    [["progress", "x".repeat(512 * 1024 - 2)], accepted],
    [["progress", "x".repeat(512 * 1024 - 1)], tooLarge],
    [["usage", { inputTokens: -1 }], invalid],
    [["usage", { inputTokens: 0.5 }], invalid],
    [["usage", { cost: "1" }], invalid],
    [["step", "", { gives: 1 }], invalid],
    [["step", tooLong, { gives: 1 }], tooLarge],
    [["step", "set", { gives: notJson }], invalid],
    [["step", "taken", { gives: 1 }], accepted],
    [["call", "echo", 1, { key: "taken" }], "IDEMPOTENCY_CONFLICT"],
    [["call", "echo", 1, { key: "child" }], accepted],
    [["step", "child", { gives: 1 }], "IDEMPOTENCY_CONFLICT"],
    [["call", "echo", notJson], "INVALID_INPUT"],
    [["call", "echo", 1, { key: "k", detached: true }], invalid],
    [["sleep", -1], invalid],
    [["sleep", 0], accepted],
    [["ask", ""], invalid],
    [["ask", "Go?", { approvers: "ann" }], invalid],
    [["ask", "Go?", { timeoutMs: 1, default: notJson }], invalid],
  ]),
  verdicts(
    "of an entry",
    ({ caller }) =>
      ({ content = 1, ...options }) =>
        caller.context.write(content, options),
    [
      [{ content: notJson }, invalid],
      [{ type: "" }, invalid],
      [{ tags: names(33) }, tooLarge],
      [{ summary: "x".repeat(100_000) }, tooLarge],
      [{ retention: "for ever" }, invalid],
      [{ retention: "project" }, invalid],
      [{ key: "outside a handler" }, invalid],
      [{ id: "mine" }, accepted],
      [{ id: "mine" }, accepted],
      [{ id: "mine", content: 2 }, "IDEMPOTENCY_CONFLICT"],
      [{ id: "not an id" }, invalid],
    ],
  ),
  verdicts(
    "of a notice",
    ({ caller }) =>
      (args) =>
        caller.publish(...args),
    [
      [["a..b"], invalid],
      [["a.*"], invalid],
      [["reach.mine"], invalid],
      [["news", notJson], invalid],
      [["news", { raw: bytes("a") }], invalid],
      [["news", "x".repeat(600_000)], tooLarge],
      [["news", 1, { idempotencyKey: "k" }], accepted],
      [["news", 2, { idempotencyKey: "k" }], "IDEMPOTENCY_CONFLICT"],
    ],
  ),
  verdicts(
    "of a subscription",
    ({ host }) =>
      ({ pattern = "a", ...options }) =>
        host.subscribe(pattern, echo, options),
    [
      [{ pattern: "a.**.b" }, invalid],
      [{ concurrency: 2 }, invalid],
      [{ group: "g", concurrency: 64 }, accepted],
      [{ group: "g", concurrency: 65 }, invalid],
    ],
  ),
];

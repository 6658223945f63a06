import { bytes, echo, failureOf, file, notJson, type Scenario } from "../scenario.ts";

const nested = (depth: number) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
const large = "潮".repeat(400_000);

/** Each must reach the handler, and come back, as it was sent. */
const arriveWhole = (name: string, inputs: unknown[]): Scenario => ({
  name,
  async play({ caller, serve, expect }) {
    const seen = [];
    await serve({ echo: (input) => seen[seen.push(input) - 1] });
    for (const input of inputs) {
      expect(await caller.call("echo", input)).toEqual(input);
      expect(seen.at(-1)).toEqual(input);
    }
  },
});

export const values: Scenario[] = [
  arriveWhole("what is empty or false stays itself", [null, false, 0, "", [], {}]),
  arriveWhole("numbers keep their values", [[-1, 0.1, 1e-7, 1e21, 2 ** 53 - 1, 5e-324, Number.MAX_VALUE]]),
  arriveWhole("text keeps every character", [
    ["潮 👩‍🔬 e\u0301 \u2028", '\0 " \\ \n \ufeff', "null"],
    "half a pair: \ud83d",
  ]),
  arriveWhole("keys are only text", [JSON.parse('{"__proto__":{"a":1},"":2,"snake_case":3,"timeoutMs":4}')]),
  arriveWhole("128 levels are allowed", [nested(128)]),
  arriveWhole("bytes and files keep their places, names and types", [
    bytes(Buffer.from([0, 255, 128])),
    { "a/b~c": [null, file("%PDF", "報告 ../.pdf", "application/pdf")], empty: bytes("") },
  ]),
  arriveWhole("large JSON and files travel by reference", [{ large, raw: bytes(Buffer.alloc(600_000, "abcdefg")) }]),
  {
    name: "an input that is not JSON, or too deep, is refused, and no task is stored",
    async play({ caller, serve, judge, expect }) {
      await serve({ echo });
      expect(await failureOf(caller.call("echo", notJson))).toMatchObject({ reason: "INVALID_INPUT" });
      expect(await failureOf(caller.call("echo", nested(129)))).toMatchObject({ reason: "TOO_LARGE" });
      expect((await judge.tasks()).tasks).toEqual([]);
    },
  },
  {
    name: "a payload past the mesh's limit is refused, either way",
    strict: true,
    async play({ caller, serve, expect }) {
      await serve({ echo, grow: () => large });
      for (const call of [caller.call("echo", large), caller.call("grow")]) {
        expect(await failureOf(call)).toMatchObject({ reason: "TOO_LARGE", retryable: false });
      }
    },
  },
  {
    name: "the agent checks the schema of an input that the router cannot open",
    async play({ caller, serve, expect }) {
      await serve({ short: { handler: () => "ran", input: { type: "string", maxLength: 5 } } });
      const task = await caller.submit("short", large);
      expect(await failureOf(task.result())).toMatchObject({ reason: "INVALID_INPUT", retryable: false });
    },
  },
];

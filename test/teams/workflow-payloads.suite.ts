import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { expect, test } from "vitest";
import { failureOf } from "../support/two-routers.ts";
import { $, payloadLimits, type Scene } from "./workflow-scene.ts";

export function testPayloads(scene: Scene) {
  test("a join's input at the limit arrives whole, and one byte over fails its run alone, naming the limit", async () => {
    const steps = {
      left: { call: "text", input: $("input.left") },
      right: { call: "text", input: $("input.right") },
      join: { call: "measure", input: [$("steps.left.output"), $("steps.right.output")] },
    };
    const measured = [];
    const measure = (input) => measured.push(Buffer.byteLength(JSON.stringify(input)));
    const text = (bytes) => "é".repeat(100) + "x".repeat(bytes - 200);
    const { caller } = await scene({ flow: { steps } }, { text, measure });
    const joining = (bytes) => caller.submit("flow", { left: 8000, right: bytes - 8000 - '["",""]'.length });
    const { maxInlinePayloadBytes: inline, maxPayloadBytes: most } = payloadLimits;
    const [over, ...others] = await Promise.all([most + 1, inline, inline + 1, most].map(joining));
    expect(await failureOf(over.result())).toMatchObject({
      retryable: false,
      message: expect.stringMatching(/at step "join": the input.*100001 bytes.*limit is 100000/),
      cause: { reason: "TOO_LARGE" },
    });
    expect((await over.get()).attempts.filter(({ outcome }) => outcome !== "parked")).toHaveLength(1);
    await Promise.all(others.map((run) => run.result()));
    expect(measured.toSorted((a, b) => a - b)).toEqual([inline, inline + 1, most]);
  });

  test("an output over the limit fails the run, which compensates", async () => {
    const steps = { half: { call: "text", compensate: { call: "work", input: "undo" } } };
    const flow = { steps, output: [$("steps.half.output"), $("steps.half.output")] };
    const { caller, started } = await scene({ flow }, { text: () => "x".repeat(payloadLimits.maxPayloadBytes / 2) });
    expect(await failureOf(caller.call("flow"))).toMatchObject({
      retryable: false,
      message: expect.stringMatching(/the output.*limit is 100000/),
    });
    expect(started).toEqual(["undo"]);
  });

  test("numbers keep their digits through every hand-off, a replay and a retry", async () => {
    const numbers = "[9007199254740993,18446744073709551617,1.0,1,0.1,-0,1e400,null,[],{}]";
    const steps = {
      whole: { call: "verbatim", input: $("input") },
      each: { call: "verbatim", forEach: $("steps.whole.output"), input: $("item") },
      nested: { call: "inner", input: $("steps.each.output"), delay: "1ms" },
      check: { ask: $("steps.nested.output") },
      last: { call: "work", needs: ["check"], input: "last" },
    };
    const output = [$("steps.nested.output"), $("steps.check.output.value"), `id ${$("steps.each.output[1]")}`];
    const inner = { steps: { only: { value: $("input") } }, output: $("steps.only.output") };
    const { join, broken, nextQuestion } = await scene({ flow: { steps, output }, inner });
    const exact = await join({}, connectVerbatim);
    await exact.serve({ name: "exact", capabilities: { verbatim: (input) => input } });
    broken.add("last");
    const run = await exact.submit("flow", new JsonText(numbers));
    const question = await nextQuestion();
    expect(question.text).toBe(numbers);
    await exact.answer(question.id, new JsonText(numbers));
    await failureOf(run.result());
    broken.clear();
    const retried = await exact.retry(run.id);
    expect((await retried.result()).text).toBe(`[${numbers},${numbers},"id 18446744073709551617"]`);
  });

  test("files pass from step to step, and text that looks like an expression stays text", async () => {
    const steps = {
      first: { call: "echo", input: $("input") },
      second: {
        call: "echo",
        input: { files: [$("steps.first.output.file")], note: `> ${$("steps.first.output.note")}` },
      },
    };
    const { caller } = await scene({ flow: { steps, output: $("steps.second.output") } });
    const file = new File(["a,b\n"], "sheet.csv", { type: "text/csv" });
    const { files, note } = await caller.call("flow", { file, note: $("run.id") });
    expect([files[0].name, files[0].type, await files[0].text()]).toEqual(["sheet.csv", "text/csv", "a,b\n"]);
    expect(note).toBe(`> ${$("run.id")}`);
  });
}

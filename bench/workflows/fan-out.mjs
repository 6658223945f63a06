// A `forEach` against `submitMany` of the same tasks. Each side ends when the caller has every output.
import { isDeepStrictEqual } from "node:util";
import { echo } from "../contenders.mjs";
import { percentile } from "../statistics.mjs";
import { inTurns, startStage } from "./stage.mjs";

const expression = (text) => `\${{ ${text} }}`;
const workflow = {
  name: "bench.each",
  steps: { each: { call: echo, forEach: expression("input"), input: expression("item") } },
  output: expression("steps.each.output"),
};

export async function measureFanOut(atEnd, options) {
  const stage = await startStage("fan_out", workflow, atEnd, options);
  const { mesh } = stage;
  const items = Array.from({ length: options.items }, (_, at) => ({ n: at + 1, text: `item ${at}` }));
  const expected = items.map(({ n, text }) => ({ n: -n, text }));
  const ownCpuMs = () => Object.values(process.cpuUsage()).reduce((user, system) => user + system) / 1000;

  const measured = (work) => async () => {
    const [started, cpuBefore] = [performance.now(), stage.cpuMs() + ownCpuMs()];
    const outputs = await work();
    const answeredMs = performance.now() - started;
    await stage.untilArchived(items.length);
    const result = { answeredMs, ms: performance.now() - started, cpuMs: stage.cpuMs() + ownCpuMs() - cpuBefore };
    if (!isDeepStrictEqual(outputs, expected)) throw new Error("the outputs are not those of the items, in order");
    return result;
  };
  const sides = {
    submitMany: measured(async () => {
      const handles = await mesh.submitMany(items.map((input) => ({ capability: echo, input })));
      return Promise.all(handles.map((handle) => handle.result()));
    }),
    forEach: measured(() => mesh.call(workflow.name, items)),
  };
  await inTurns(1, sides);
  const rounds = await inTurns(options.rounds, sides);

  const median = (figureOf) => percentile(rounds.map(figureOf), 50);
  const compared = (what, field) => [
    ...Object.keys(sides).map((side) => ({ name: `${side}: ${what}`, value: median((round) => round[side][field]) })),
    { name: "their ratio", value: median(({ forEach, submitMany }) => forEach[field] / submitMany[field]), atMost: 2 },
  ];
  return [
    ...compared("ms until every output", "answeredMs"),
    ...compared("ms until history has all", "ms"),
    ...compared("ms of CPU, all processes", "cpuMs"),
  ];
}

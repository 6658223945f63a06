// `npm run bench:console`: the console in Chromium, on a small mesh and a large one in turn. It fails if a list misses.
import { startServers } from "../../scripts/reach-processes.mjs";
import { commandFor, multipleOf, runParts } from "../parts.mjs";
import { percentile } from "../statistics.mjs";
import { startBrowser } from "./browser.mjs";
import { measureLists, measureTraces } from "./measure.mjs";
import { startMesh } from "./stage.mjs";

async function measureConsole(atEnd, options) {
  const servers = await startServers();
  atEnd(servers.stop);
  const small = await startMesh(servers, "small", options.small, atEnd, options);
  const large = await startMesh(servers, "large", options.large, atEnd, options);
  const page = await startBrowser(atEnd);

  const lists = await measureLists(page, small, large, options.samples);
  const traces = await measureTraces(page, large, options.samples);
  const rowOf = ({ name, small: few, large: many }) => [
    name,
    {
      [`drawn, ${small.size}`]: Math.round(few.drawnMs),
      [`drawn, ${large.size}`]: Math.round(many.drawnMs),
      ratio: Number((many.drawnMs / few.drawnMs).toFixed(2)),
      [`request, ${small.size}`]: Math.round(few.requestMs),
      [`request, ${large.size}`]: Math.round(many.requestMs),
    },
  ];
  console.log("\nMilliseconds from navigation to the drawn page, and of its slowest request:");
  console.table(Object.fromEntries(lists.map(rowOf)));
  const ratios = lists.map((list) => list.large.drawnMs / list.small.drawnMs);
  return [
    { name: "lists, the median ratio", value: percentile(ratios, 50) },
    { name: "lists, the greatest ratio", value: Math.max(...ratios), atMost: 2 },
    ...Object.entries(traces).flatMap(([tasks, { drawnMs, requestMs, heldMs, keyMs, elements }]) => [
      { name: `a trace of ${tasks}: drawn, ms`, value: drawnMs },
      { name: "  its request, ms", value: requestMs },
      { name: "  the slowest other request meanwhile, ms", value: heldMs },
      { name: "  a key moves the selection, ms", value: keyMs },
      { name: "  elements in the page", value: elements },
    ]),
  ];
}

const parts = { console: measureConsole };
const options = commandFor("bench:console", parts)
  .option("--small <tasks>", "in the small mesh's history, and as many queued", multipleOf(1000), 10_000)
  .option("--large <tasks>", "the same, of the large mesh", multipleOf(1000), 1_000_000)
  .option("--samples <n>", "of each view in each mesh; medians are reported", multipleOf(1), 5)
  .addHelpText("after", "\nExample:\n  npm run bench:console -- --small 1000 --large 10000 --samples 1")
  .parse()
  .opts();

await runParts(parts, options, (part, atEnd) => part(atEnd, options));

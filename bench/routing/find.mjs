// How well `find` ranks the tools of ToolE, and how its time grows.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "agent-reach";
import { spawnReach, withSettings } from "../../scripts/reach-processes.mjs";
import { medians, percentile } from "../statistics.mjs";

const defaultModel = "Xenova/all-MiniLM-L6-v2";
const sizes = [1000, 10_000];
const timedRequests = 100;
const timedRounds = 3;
/** With their examples, these many fit on a card. */
const toolsPerAgent = 500;

/** Adds what `measureFinding` takes beside `toole`, the folder. */
export function withFindingOptions(command) {
  return command
    .option("--requests <file>", "find: the requests to score with (default: dev.jsonl in the folder)")
    .option("--model <name>", "find: a local embedding model, by its name on the hub or its folder", defaultModel)
    .option("--no-model", "find: by words alone");
}

export async function measureFinding(atEnd, { toole, requests: file, model = defaultModel }) {
  const tools = readTools(toole);
  const requests = readLines(file ?? join(toole, "dev.jsonl"));
  const bare = tools.map((tool) => ({ ...tool, examples: [] }));
  const lexical = await startStage(atEnd, "");
  const figures = [
    ...(await quality("descriptions", await lexical.offer(bare), requests, 0.6)),
    ...(await quality("with examples", await lexical.offer(tools), requests, 0.73)),
    ...(await growth(lexical, tools, requests)),
  ];
  await lexical.stop();
  if (!model) return figures;

  const space = await (await startStage(atEnd, model)).offer(tools);
  const trouble = await space.untilHybrid();
  if (!trouble) return [...figures, ...(await quality("and a model", space, requests, 0.8))];
  if (!trouble.includes("npm install")) throw new Error(trouble);
  console.log(`\nNot measured with a model: ${trouble}`);
  return figures;
}

function readLines(file) {
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
}

function readTools(folder) {
  const examples = readLines(join(folder, "examples.jsonl"));
  return Object.entries(JSON.parse(readFileSync(join(folder, "tools.json"), "utf8"))).map(([name, description]) => ({
    name,
    description,
    examples: examples.filter(({ tool }) => tool === name).map(({ request }) => request),
  }));
}

async function startStage(atEnd, model) {
  const env = { REACH_EMBEDDING_MODEL: model, REACH_EMBEDDING_URL: "", REACH_EMBEDDING_API_KEY: "" };
  const child = spawnReach(["dev", "--ephemeral", "--port", "0", "--http-port", "0"], { env });
  const connections = [];
  async function stop() {
    await Promise.all(connections.splice(0).map((mesh) => mesh.close()));
    await child.stop();
  }
  atEnd(stop);
  const { url, settings } = await withSettings(child);

  /** In a namespace of their own. */
  async function offer(tools) {
    const namespace = `find-${connections.length}`;
    const mesh = await connect({ url, namespace, identity: "bench" });
    connections.push(mesh);
    for (let from = 0; from < tools.length; from += toolsPerAgent) {
      const some = tools.slice(from, from + toolsPerAgent);
      const capabilities = Object.fromEntries(some.map(({ name, ...rest }) => [name, { ...rest, handler() {} }]));
      await mesh.serve({ name: `tools-${from}`, capabilities });
    }
    return { mesh, untilHybrid: () => untilHybrid(settings.REACH_GATEWAY_URL, namespace) };
  }
  return { offer, stop };
}

/** Waits until every capability has its vector, or gives the reason why that will not come. */
async function untilHybrid(gatewayUrl, namespace) {
  for (; ; await sleep(1000)) {
    const response = await fetch(`${gatewayUrl}/v1/find?query=weather`, { headers: { "reach-namespace": namespace } });
    const { hybrid, warning } = await response.json();
    if (hybrid && !warning) return undefined;
    if (!/still|took over/.test(warning)) return warning ?? `the model had no say (HTTP ${response.status})`;
  }
}

/** A request has one right tool, so its nDCG is the discount of that one's place. */
async function quality(label, { mesh }, requests, atLeast) {
  let [gain, empty, emptyWithout] = [0, 0, 0];
  const firstIsRight = { "0.5 or more": [], "under 0.25": [] };
  for (const { request, tool } of requests) {
    const [found, others] = await Promise.all([mesh.find(request, { limit: 5 }), mesh.find(request, { except: tool })]);
    const place = found.findIndex(({ capability }) => capability === tool);
    if (place >= 0) gain += 1 / Math.log2(place + 2);
    if (found.length === 0) empty++;
    else if (found[0].score >= 0.5) firstIsRight["0.5 or more"].push(place === 0);
    else if (found[0].score < 0.25) firstIsRight["under 0.25"].push(place === 0);
    if (others.length === 0) emptyWithout++;
  }
  return [
    { name: `${label}: nDCG@5`, value: gain / requests.length, atLeast, digits: 3 },
    { name: `${label}: of ${requests.length}, got nothing`, value: empty },
    { name: `${label}: got nothing without their tool`, value: emptyWithout },
    ...Object.entries(firstIsRight).map(([band, all]) => ({
      name: `${label}: right of ${all.length} firsts, ${band}`,
      value: all.filter(Boolean).length,
    })),
  ];
}

/** Copies of the tools, so that ten times the capabilities have each word ten times as often. */
async function growth(stage, tools, requests) {
  const rounds = [];
  while (rounds.length < timedRounds) {
    const times = {};
    for (const size of sizes) {
      const copies = Array.from({ length: size }, (_, i) => tools[i % tools.length]);
      const { mesh } = await stage.offer(copies.map((tool, i) => ({ ...tool, name: `${tool.name}.n${i}` })));
      const all = [];
      for (const { request } of requests.filter((_, i) => i % Math.ceil(requests.length / timedRequests) === 0)) {
        const started = performance.now();
        await mesh.find(request);
        all.push(performance.now() - started);
      }
      times[size] = { first: all[0], later: percentile(all.slice(1), 50) };
      await mesh.close();
    }
    rounds.push(times);
  }
  const [few, many] = sizes.map((size) => medians(rounds)[size]);
  return Object.entries({ later: "a query", first: "the first, which indexes" }).flatMap(([which, label]) => [
    { name: `${label}: ms at ${sizes[0]}`, value: few[which] },
    { name: `${label}: ms at ${sizes[1]}`, value: many[which] },
    { name: `${label}: ratio`, value: many[which] / few[which], ...(which === "later" && { atMost: 10 }) },
  ]);
}

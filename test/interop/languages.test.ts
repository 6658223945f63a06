// The SDKs' conformance, the example of four languages, the Go programs, and a script that acts as its task.
import { readFileSync } from "node:fs";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { buildGo } from "../../examples/go/build.mjs";
import { pythonEnv } from "../../scripts/python-env.mjs";
import { openMesh } from "../conformance/sdk/stage.ts";
import { cliPath, outputOf, runProcess, spawnProcess, spawnReach } from "../support/processes.ts";
import { startProxy } from "../support/proxy.ts";
import { testSdks } from "./sdks.suite.ts";

let mesh: Awaited<ReturnType<typeof openMesh>>;
let go: { agent: string; caller: string };

// With an empty cache, Go compiles its standard library and gRPC.
beforeAll(async () => {
  [mesh, go] = await Promise.all([openMesh(), buildGo()]);
}, 600_000);

testSdks();

const enter = async (namespace: string) => ({
  client: await mesh.connect({ namespace }),
  env: { REACH_URL: mesh.url, REACH_NAMESPACE: namespace },
});

test("the README's two agents cooperate, and answer as shown", async () => {
  const { client, env } = await enter("readme");
  const source = (language) =>
    new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(readFileSync("README.md", "utf8"))[1];
  const { python, env: pythonSettings } = await pythonEnv();
  await Promise.all([
    spawnProcess(process.execPath, ["--input-type=module", "--eval", source("js")], { env }).waitFor(/^ready/),
    spawnProcess(python, ["-c", source("python")], { env: { ...pythonSettings, ...env } }).waitFor(/^ready/),
  ]);
  const [typed, ...printed] = source("console").split("\n");
  const command = typed.replace("$ npx reach", `node "${cliPath}"`);
  expect(await outputOf("sh", ["-c", command], { env })).toBe(printed.join("\n"));
  const { tasks } = await client.tasks();
  expect(tasks.map(({ agent }) => agent).sort()).toEqual(["cleaner", "greeter"]);
  expect(tasks[0].traceId).toBe(tasks[1].traceId);
});

test("a TypeScript, a Python, a Go and a shell agent make one trace and one chain of context", async () => {
  const { client, env } = await enter("four");
  const printed = await outputOf(process.execPath, ["examples/four-languages/run.mjs"], { env });
  expect(printed).toContain("#### tide\n## boats\n## wait\n");

  const { tasks } = await client.tasks();
  const line = tasks.toSorted((a, b) => a.hops - b.hops);
  const agents = ["typescript-profiler", "python-splitter", "go-counter", "shell-artist"];
  expect(line.map(({ agent }) => agent)).toEqual(agents);
  expect(line.map(({ parentId }) => parentId)).toEqual([undefined, ...line.slice(0, -1).map(({ id }) => id)]);

  const chain = await client.context.chain((await client.task(line[0].id).result()).entry);
  expect(chain.map(({ taskId }) => taskId)).toEqual([...line, line[0]].map(({ id }) => id));
  for (const [i, { parents }] of chain.slice(1).entries()) expect(parents).toContain(chain[i].id);
  expect(new Set([...line, ...chain].map(({ traceId }) => traceId))).toEqual(new Set([line[0].traceId]));
});

test("the Go caller and agent need only stubs, and the agent keeps its attempt through a break", async () => {
  const { client, env } = await enter("走 go+");
  const network = await startProxy(mesh.url);
  onTestFinished(() => network.close());
  const agent = spawnProcess(go.agent, [], { env: { ...env, REACH_URL: network.url } });
  await agent.waitFor(/^ready/);
  const call = (input: string) => runProcess(go.caller, ["words.count", input], { env });
  expect((await call('{"words":["潮","a","潮"]}')).stdout).toBe('[{"word":"潮","count":2},{"word":"a","count":1}]\n');
  expect(await call('{"words":1}')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^INVALID_INPUT: .*words/),
  });

  let draws = 0;
  let finish: (chart: string) => void;
  const chart = new Promise((resolve) => (finish = resolve));
  await client.serve({ name: "artist", capabilities: { "chart.draw": () => ++draws && chart }, drainOnSigterm: false });
  const task = await client.submit("words.count", { words: ["a"], chart: true });
  await expect.poll(() => task.get()).toMatchObject({ state: "suspended" });
  network.cut();
  await agent.waitFor(/ready.*ready/s);
  finish("a chart");
  expect([await task.result(), draws]).toEqual(["a chart", 1]);
  expect((await task.get()).attempts.map(({ outcome }) => outcome)).toEqual(["succeeded"]);
});

test("a script's calls are its children and its writes its chain, and a retry rejoins both", async () => {
  const { client, env } = await enter("script");
  const carried = [];
  const count = (_, task) => carried.push(task.context.content);
  await client.serve({ name: "counter", capabilities: { count }, drainOnSigterm: false });
  const script = `set -e; reach() { "$0" "${cliPath}" "$@"; }
    entry=$(reach context write '"plan"'); first=$(reach call count)
    [ $REACH_ATTEMPT = 2 ]
    echo "[\\"$entry\\", $first, $(reach call count)]"`;
  await spawnReach(["exec", "--capability", "script", "--", "sh", "-c", script, process.execPath], { env }).waitFor(
    /^ready/,
  );

  const goal = await client.context.write({ content: "goal" });
  const task = await client.submit("script", null, { context: goal.id });
  const [entry, ...counts] = await task.result();
  expect([counts, carried]).toEqual([
    [1, 2],
    ["plan", "plan"],
  ]);
  expect(await client.context.descendants(goal.id)).toMatchObject([{ id: entry, taskId: task.id, author: "script" }]);
  const { tasks } = await client.tasks({ capability: "count" });
  expect(tasks.map(({ parentId }) => parentId)).toEqual([task.id, task.id]);
});

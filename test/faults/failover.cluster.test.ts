import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { connect } from "agent-reach";
import { expect, onTestFinished, test } from "vitest";
import { attemptOutcomes, resultsOf, upTo } from "../support/fault-scenes.ts";
import { startServiceProcesses } from "../support/processes.ts";
import { startSquarer } from "../support/squaring-process.ts";
import { untilState } from "../support/two-routers.ts";

async function startWithClient() {
  const { routers } = await startServiceProcesses({ routers: 2 });
  const urls = routers.map(({ url }) => url);
  const client = await connect({ url: urls });
  onTestFinished(() => client.close({ timeoutMs: 0 }));
  return { firstRouter: routers[0], urls, client };
}

test("SIGKILL of a router and an agent that hold running tasks loses none of 10,000", async () => {
  const { firstRouter, urls, client } = await startWithClient();
  const agents = await Promise.all([urls, urls.toReversed(), urls.toReversed()].map((order) => startSquarer(order)));
  const [mover, victim, bystander] = agents;
  const submit = (from: number, count: number, hold = false) =>
    client.submitMany(upTo(count).map((i) => ({ capability: "square", input: { n: from + i, hold } })));

  const handles = await submit(0, 3000, true);
  await expect.poll(() => agents.map((agent) => agent.tasks("holding").length)).toEqual([5, 5, 5]);
  const heldBy = (agent) => agent.tasks("holding").map((id) => client.task(id));
  await Promise.all(agents.flatMap(heldBy).map((handle) => untilState(handle, "running")));
  const routerOf = async ({ id }) => (await client.agents()).find((instance) => instance.id === id).routerId;
  const survivor = await routerOf(bystander);
  expect(await routerOf(mover)).not.toBe(survivor);

  // The caller is on the router that dies, with tasks queued, waits open and a batch unanswered.
  handles.push(...(await submit(3000, 3000)));
  const early = resultsOf(handles);
  const unanswered = submit(6000, 2000);
  await nextTurn();
  const endings = await Promise.all([firstRouter.stop("SIGKILL"), victim.stop("SIGKILL")]);
  expect(endings).toMatchObject([{ signal: "SIGKILL" }, { signal: "SIGKILL" }]);
  const later = [...(await unanswered), ...(await submit(8000, 2000))];
  expect(later.filter((answer) => answer instanceof Error)).toEqual([]);
  await expect.poll(() => routerOf(mover)).toBe(survivor);
  for (const agent of [mover, bystander]) agent.signal("SIGUSR2");

  const outputs = [...(await early), ...(await resultsOf(later))];
  expect(outputs).toEqual(upTo(10_000).map((n) => n * n));
  for (const handle of heldBy(victim)) expect(await attemptOutcomes(handle)).toEqual(["lost", "succeeded"]);
  for (const handle of [mover, bystander].flatMap(heldBy)) expect(await attemptOutcomes(handle)).toEqual(["succeeded"]);

  const states = [];
  let page: string | undefined;
  do {
    const listed = await client.tasks({ limit: 1000, page });
    states.push(...listed.tasks.map(({ state }) => state));
    page = listed.next;
  } while (page);
  expect([states.length, new Set(states)]).toEqual([10_000, new Set(["succeeded"])]);
});

test("SIGKILL of the router between a handler and its watcher leaves no gap or repeat in the stream", async () => {
  const { firstRouter, client } = await startWithClient();
  let last = Number.POSITIVE_INFINITY;
  let emitted = 0;
  async function count(_input, { emit, signal }) {
    for (; emitted < last && !signal.aborted; await sleep(1)) emit(emitted++);
  }
  await client.serve({ name: "counter", capabilities: { count } });

  const seen = [];
  for await (const { type, data } of client.stream("count")) {
    if (seen.push(type === "delta" ? data : (data.state ?? type)) !== 100) continue;
    await firstRouter.stop("SIGKILL");
    last = emitted + 500;
  }
  expect(seen).toEqual(["queued", "running", ...upTo(last), "succeeded"]);
});

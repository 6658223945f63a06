import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { medians } from "../statistics.mjs";
import { inTurns } from "../workflows/stage.mjs";
import { open, press } from "./browser.mjs";
import { viewsOf } from "./views.mjs";

/** Each side's medians, after a round to warm up. */
async function compared(samples, sides) {
  return medians((await inTurns(samples + 1, sides)).slice(1));
}

async function drawn(page, mesh, { name, at, as, rows }) {
  const { failure, ...seen } = await open(page, mesh, at, as);
  assert.equal(failure, undefined, `${name}: ${failure}`);
  if (rows !== undefined) assert.equal(seen.rows, rows, `${name} has ${seen.rows} rows among ${mesh.size} tasks`);
  return seen;
}

/** Gives a row for each view: the times in the small mesh and in the large one. */
export async function measureLists(page, small, large, samples) {
  const table = [];
  for (const [place, { name }] of viewsOf(small).entries()) {
    const side = (mesh) => () => drawn(page, mesh, viewsOf(mesh)[place]);
    table.push({ name, ...(await compared(samples, { small: side(small), large: side(large) })) });
  }
  return table;
}

/** Gives each trace's figures by its size. Meanwhile, small requests show whether the gateway is held up. */
export function measureTraces(page, mesh, samples) {
  const side = (traceId) => async () => {
    const [seen, heldMs] = await slowestRequestDuring(
      mesh,
      drawn(page, mesh, { name: "a trace", at: `/traces/${traceId}` }),
    );
    assert(seen.rows > 0, "the trace has no lines");
    const presses = [];
    for (const key of ["ArrowDown", "ArrowDown", "End", "ArrowUp", "Home"]) presses.push(await press(page, key));
    return { ...seen, heldMs, keyMs: medians(presses) };
  };
  return compared(samples, Object.fromEntries(Object.entries(mesh.traces).map(([tasks, id]) => [tasks, side(id)])));
}

async function slowestRequestDuring({ url }, work) {
  let [goesOn, slowestMs] = [true, 0];
  async function probe() {
    while (goesOn) {
      const started = performance.now();
      await (await fetch(`${url}/healthz`)).arrayBuffer();
      slowestMs = Math.max(slowestMs, performance.now() - started);
      await sleep(10);
    }
  }
  const [result] = await Promise.all([work.finally(() => (goesOn = false)), probe()]);
  return [result, slowestMs];
}

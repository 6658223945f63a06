// These stop services and need a short window, so they have a mesh of their own. It has authentication off.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "agent-reach";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { runReach } from "../support/processes.ts";
import { all } from "./audit-lines.ts";

const rateWindowMs = 100;

export function testOutages() {
  let mesh: Awaited<ReturnType<typeof startTestMesh>>;
  beforeAll(async () => {
    mesh = await startTestMesh({ routers: 2, limits: { rateWindowMs, maxSpooledAuditLines: 10 } });
  });
  afterAll(() => mesh.close());

  async function open({ onTestFinished }, namespace, identity, router = 0) {
    const connection = await connect({ url: mesh.urls[router], namespace, identity });
    onTestFinished(() => connection.close({ timeoutMs: 0 }));
    return connection;
  }

  test("acts and refusals outlast the hub's outage and their router, and those past the limit are counted", async (context) => {
    const operator = await open(context, "outage", "operator");
    await mesh.stopHub();
    await operator.submitMany(Array.from({ length: 30 }, () => ({ capability: "absent" })));
    await operator.pause({ everything: true });
    await operator.close();
    await mesh.stopRouter(0);
    await mesh.startHub();
    const lines = await all((await open(context, "outage", "auditor", 1)).audit({ caller: "operator" }));
    expect(lines.map(({ act, count }) => `${act} ${count}`).sort()).toEqual([
      "Pause 1",
      ...Array(5).fill("Submit 1"),
      "Submit 25",
    ]);
    await mesh.startRouter(0);
  });

  test("a caller past its learned rate raises an alert, is held until released, and loses nothing", async (context) => {
    const join = (identity, router?) => open(context, "surges", identity, router);
    const teacher = await join("shop");
    await teacher.serve({ name: "worker", concurrency: 100, capabilities: { pay: () => "paid", look: () => "seen" } });
    // Low thresholds, since a stall of the machine spreads a burst over many windows.
    const policy = (name, hold) => ({
      name,
      text: `kind: Policy\ncapability: ${name}\nsurge: { hold: ${hold}, factor: 2, minCalls: 5 }`,
    });
    await teacher.config.apply([policy("pay", true), policy("look", false)]);
    // Only time that passes can teach a rate. More of it does no harm.
    for (let window = 0; window < 7; window++) {
      await Promise.all([teacher.call("pay"), teacher.call("look"), sleep(rateWindowMs)]);
    }
    await teacher.close();
    await mesh.stopRouter(0);

    const [shop, operator] = await Promise.all([join("shop", 1), join("operator", 1)]);
    await operator.serve({ name: "worker", concurrency: 100, capabilities: { pay: () => "paid", look: () => "seen" } });
    const alerts = {};
    await operator.subscribe("reach.alert.surge", ({ data }) => {
      alerts[data.capability] = [...(alerts[data.capability] ?? []), data];
    });
    const burst = (capability) => shop.submitMany(Array.from({ length: 250 }, () => ({ capability })));
    const handles = [];
    for (const capability of ["pay", "look"]) {
      handles.push(...(await burst(capability)));
      await context.expect.poll(() => alerts[capability]).toBeDefined();
    }
    expect(alerts.pay).toMatchObject([{ caller: "shop", held: true, windowMs: rateWindowMs }]);
    expect(alerts.look).toMatchObject([{ caller: "shop", held: false }]);
    expect(await operator.heldCallers()).toMatchObject([{ caller: "shop", capability: "pay" }]);

    const held = await shop.submit("pay");
    expect([await operator.call("pay"), await shop.call("look")]).toEqual(["paid", "seen"]);
    expect((await held.get()).waitingFor).toMatchObject({
      reason: "held",
      nextStep: expect.stringContaining("reach release shop --capability pay"),
    });

    expect(await operator.doctor()).toContainEqual(expect.objectContaining({ level: "warning", check: "pauses" }));

    expect(await operator.releaseCaller("shop")).toMatchObject([{ capability: "pay" }]);
    await Promise.all([...handles, held].map((handle) => handle.result()));
    expect([await operator.heldCallers(), await operator.releaseCaller("nobody")]).toEqual([[], []]);
    const acts = await all(operator.audit({ kind: "act" }));
    expect(acts.map(({ identity, act }) => `${identity} ${act}`).slice(0, 4)).toEqual([
      "operator ReleaseCaller",
      "operator ReleaseCaller",
      "reach ReportSurge",
      "reach HoldCaller",
    ]);
  });

  test("reach audit prints a table, JSON Lines and CSV", async (context) => {
    const operator = await open(context, "export", "=运维", 1);
    for (const capability of ["a", "b"]) await operator.pause({ capability });
    const audit = (...flags) => runReach(["audit", "--url", mesh.urls[1], "--namespace", "export", ...flags]);
    const [table, json, csv] = await Promise.all([
      audit("--limit", "1"),
      audit("--json", "--caller", "=运维"),
      audit("--format", "csv", "--since", "1h"),
    ]);
    expect(table).toMatchObject({
      stdout: expect.stringMatching(/^TIME .*\n\S+ +act +=运维 +Pause +succeeded .*\n$/),
      stderr: expect.stringContaining("For older ones"),
    });
    const lines = json.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines.map((line) => line.arguments.target.capability).sort()).toEqual(["a", "b"]);
    expect(csv.stdout).toMatch(/^\ufeffat,kind,.*\r\n("[^"]+","act","'=运维",,"Pause",.*\r\n){2}$/);
  });
}

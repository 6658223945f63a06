// No cluster is started here. Helm itself renders the chart, and what its pods would run is run as plain processes.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defaultLimits, releaseVersion, serviceKeyOf } from "@agent-reach/protocol";
import { connect } from "agent-reach";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { pythonEnv } from "../../scripts/python-env.mjs";
import { startServers } from "../../scripts/reach-processes.mjs";
import { promtool } from "../observability/prometheus-server.ts";
import { makeCertificate } from "../support/certificates.ts";
import { echoWorkflow } from "../support/echo-agent.ts";
import { outputOf, tempFolder } from "../support/processes.ts";
import { asProcesses } from "./chart/as-processes.ts";
import { chartPath, containerOf, examplePath, helm, podOf, render, selects } from "./chart/render.ts";

const services = ["bridge", "context-hub", "gateway", "orchestrator", "registry", "router"];
const image = { repository: "agent-reach" };
let bare: Awaited<ReturnType<typeof render>>;
let full: typeof bare;

beforeAll(async () => {
  const values = {
    tlsSecretName: "tls",
    settings: { REACH_REDIS_WAIT_REPLICAS: 0, REACH_HISTORY_RETENTION_MS: 2_592_000_000 },
  };
  [bare, full] = await Promise.all([render({ image }, { bare: true }), render(values)]);
});

const namesOf = (byName) => Object.keys(byName).sort();
const settingsOf = (deployment) =>
  Object.fromEntries(containerOf(deployment).env.map(({ name, value }) => [name, value]));

test("Helm finds no fault in it, and it is this release's", async () => {
  expect(await helm(["lint", "--strict", chartPath, "--values", examplePath])).toContain("0 chart(s) failed");
  expect(containerOf(bare.ofKind("Deployment").router).image).toBe(`agent-reach:${releaseVersion}`);
});

test("Kubernetes's own models take every object of a kind that they know", { timeout: 600_000 }, async () => {
  const builtIn = [...bare.all, ...full.all].filter(({ apiVersion }) => !apiVersion.includes("."));
  const misspelt = structuredClone(bare.ofKind("Deployment").router);
  containerOf(misspelt).startupProbe.period = 2;
  const { python, env } = await pythonEnv({ requirements: ["test/deploy/chart/requirements.txt"] });
  const input = JSON.stringify([misspelt, ...builtIn]);
  const [seen, ...faults] = JSON.parse(await outputOf(python, ["test/deploy/chart/validate.py"], { input, env }));
  expect(seen).toEqual([expect.stringContaining("startupProbe.period: Extra inputs")]);
  expect(faults).toEqual(builtIn.map(() => []));
});

test.for([
  [{ image: { repository: "" } }, "image.repository is not set"],
  [{ services: { router: { replica: 3 } } }, "replica"],
  [{ settings: { REACH_ADMIN_TOKEN: "x" } }, "put it in the Secret agent-reach"],
  [{ settings: { REACH_SHUTDOWN_MS: 1 } }, "set shutdownSeconds"],
  [{ prometheus: { url: "" } }, "agents.summarizer has a maxReplicas"],
])("%j is refused", async ([values, message]) => {
  await expect(render(values)).rejects.toThrow(message);
});

test("each pod is given only its own secrets", () => {
  const holding = (text) =>
    namesOf(full.ofKind("Deployment")).filter((name) => JSON.stringify(full.ofKind("Deployment")[name]).includes(text));
  expect(holding("REACH_ADMIN_TOKEN")).toEqual(["context-hub", "registry", "router"]);
  expect(holding("REACH_POSTGRES_URL")).toEqual(["context-hub", "registry"]);
  expect([holding("BRIDGE_KEY"), holding("agent-reach-bridge")]).toEqual([["bridge"], ["bridge"]]);
  expect(podOf(full.ofKind("Deployment")["agent-summarizer"]).volumes).toContainEqual({
    name: "tls",
    secret: { secretName: "tls", items: [{ key: "ca.crt", path: "ca.crt" }] },
  });
});

test("every variable is in the manual, and a large number keeps its digits", () => {
  const manual = ["settings", "deployment", "metrics"].map((page) => readFileSync(`docs/${page}.md`, "utf8")).join();
  const variables = Object.values(full.ofKind("Deployment")).flatMap((one) => Object.keys(settingsOf(one)));
  expect(variables.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
  expect(settingsOf(full.ofKind("Deployment").router).REACH_HISTORY_RETENTION_MS).toBe(
    `${defaultLimits.historyRetentionMs}`,
  );
});

test("every service has a budget, one owner of its replicas, and time to stop", () => {
  const deployments = bare.ofKind("Deployment");
  expect(namesOf(deployments)).toEqual(services);
  for (const [name, deployment] of Object.entries(deployments)) {
    const { matchLabels } = bare.ofKind("PodDisruptionBudget")[name].spec.selector;
    expect(services.filter((other) => selects(matchLabels, deployments[other]))).toEqual([name]);
    const scaler = bare.ofKind("HorizontalPodAutoscaler")[name]?.spec;
    expect([deployment.spec.replicas, scaler?.minReplicas].filter(Boolean), name).toEqual([2]);
    if (scaler) expect(scaler.scaleTargetRef.name).toBe(deployment.metadata.name);
    const { REACH_STOP_DELAY_MS, REACH_SHUTDOWN_MS } = settingsOf(deployment);
    const neededMs = Number(REACH_STOP_DELAY_MS) + Number(REACH_SHUTDOWN_MS) + 4_000;
    expect(podOf(deployment).terminationGracePeriodSeconds * 1000).toBeGreaterThan(neededMs);
  }
  const headless = Object.entries(bare.ofKind("Service")).filter(([, { spec }]) => spec.clusterIP === "None");
  expect(headless.map(([name]) => name).sort()).toEqual(["context-hub", "registry", "router"]);
  expect(namesOf(full.ofKind("ScaledObject"))).toEqual(["agent-summarizer", "bridge", "orchestrator"]);
  expect(namesOf(full.ofKind("HorizontalPodAutoscaler"))).toEqual(["gateway", "router"]);
});

/** Evaluates autoscalers' queries. Each case is a scrape's text, and by name the value that each must give, or null. */
async function expectDemands(...cases: [string, Record<string, number | null>][]) {
  const { replacement: job } = full.ofKind("PodMonitor").services.spec.podMetricsEndpoints[0].relabelings[0];
  const tests = cases.map(([scrape, demands]) => ({
    input_series: [...scrape.matchAll(/^(reach_\w+)(?:\{(.*)\})? (\d+)$/gm)].map(([, name, labels = "", values]) => ({
      series: `${name}{job="${job}",${labels}}`,
      values,
    })),
    promql_expr_test: Object.entries(demands).map(([name, value]) => ({
      expr: full.ofKind("ScaledObject")[name].spec.triggers[0].metadata.query,
      exp_samples: value === null ? [] : [{ labels: "{}", value }],
    })),
  }));
  const file = join(tempFolder(), "demands.json");
  writeFileSync(file, JSON.stringify({ tests }));
  expect(await promtool(["test", "rules", file])).toBe("passes");
}

test("an agent's demand is its busy slots, and its queues while more slots would help", async () => {
  const leased = "reach_metrics_lease_held 1\n";
  const queue = (capability, depth, busy, slots, paused = 0) =>
    Object.entries({ queue_depth: depth, capability_busy_slots: busy, capability_slots: slots, queue_paused: paused })
      .map(([name, value]) => `reach_${name}{namespace="default",capability="${capability}"} ${value}\n`)
      .join("");
  const cases = [
    [queue("text.summarize", 30, 16, 16) + queue("text.title", 4, 16, 16) + queue("text-title", 9, 1, 1), 50],
    [queue("text.summarize", 0, 16, 16), 16],
    [queue("text.summarize", 500, 3, 16), 3],
    [queue("text.summarize", 5, 0, 0), 5],
    [queue("text.summarize", 5, 0, 0, 1), 0],
    ["", 0],
  ];
  await expectDemands(...cases.map(([scrape, demand]) => [leased + scrape, { "agent-summarizer": demand }]), [
    "reach_metrics_lease_held 0",
    { "agent-summarizer": null },
  ]);
});

test("its pods' commands pass their probes, do a mesh's work over TLS, and give what its autoscalers ask for", async () => {
  const servers = await startServers();
  onTestFinished(servers.stop);
  const pair = await makeCertificate(tempFolder(), "mesh", undefined, "IP:127.0.0.1");
  const [cert, key] = [pair.cert, pair.key].map((path) => readFileSync(path, "utf8"));
  const [token, metricsToken] = [1, 2].map(() => randomBytes(24).toString("hex"));
  const keys = ["orchestrator", "bridge", "gateway"].map((name) => [
    `${name.toUpperCase()}_KEY`,
    serviceKeyOf(token, name),
  ]);
  const secrets = {
    "agent-reach": {
      ...servers.settings,
      ...Object.fromEntries(keys),
      REACH_ADMIN_TOKEN: token,
      REACH_METRICS_TOKEN: metricsToken,
    },
    tls: { "ca.crt": cert, "tls.crt": cert, "tls.key": key },
  };
  const pods = await asProcesses(full, secrets, cert);
  const probeAll = (probe, names = services) => Promise.all(names.map((name) => pods.probe(name, probe)));
  const running = Object.fromEntries(services.map((name) => [name, pods.start(name)]));
  await Promise.all(Object.values(running).map((child) => child.waitFor(/^ready/m)));
  await expect.poll(() => probeAll("startupProbe"), { interval: 500 }).toEqual(services.map(() => 200));
  for (const probe of ["readinessProbe", "livenessProbe"])
    expect(await probeAll(probe)).toEqual(services.map(() => 200));

  const admin = await connect({ url: pods.envOf("gateway").REACH_URL, token, tls: { ca: cert } });
  onTestFinished(() => admin.close({ timeoutMs: 0 }));
  secrets["summarizer-token"] = await admin.tokens.create("summarizer", { serve: ["*"] });
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const setting of Object.entries(pods.envOf("agent-summarizer"))) vi.stubEnv(...setting);
  const agent = await connect();
  onTestFinished(() => agent.close({ timeoutMs: 0 }));
  const capabilities = { "test.echo": (input) => input, "text.summarize": (_, { signal }) => once(signal, "abort") };
  await agent.serve({ name: "summarizer", concurrency: 8, capabilities, onError() {} });
  await admin.config.apply([{ name: "flow.yaml", text: echoWorkflow }]);
  const { id } = await admin.context.write({ content: "kept" });
  expect(await admin.call("test.flow", id)).toBe(id);

  const slots = (await admin.agents()).find(({ name }) => name === "reach.orchestrator").concurrency;
  expect(full.ofKind("ScaledObject").orchestrator.spec.triggers[0].metadata.threshold).toBe(`${slots}`);
  expect(await running.orchestrator.stop()).toEqual({ code: 0, signal: null });
  const many = (length, capability) => Array.from({ length }, () => ({ capability }));
  await admin.submitMany([...many(20, "text.summarize"), ...many(3, "test.flow")]);
  const [endpoint] = full.ofKind("PodMonitor").services.spec.podMetricsEndpoints;
  const { name, key: tokenKey } = endpoint.authorization.credentials;
  const scrape = async () =>
    (await pods.request("router", endpoint, { authorization: `Bearer ${secrets[name][tokenKey]}` })).text;
  await expect.poll(scrape, { interval: 250 }).toMatch(/^reach_capability_busy_slots.*"text.summarize"\} 8$/m);
  await expectDemands([await scrape(), { "agent-summarizer": 20, orchestrator: 3, bridge: 0 }]);

  // Tasks go on without NATS, so their Services must keep these pods.
  await servers.members.find((server) => server.name === "nats").kill();
  await expect.poll(() => probeAll("startupProbe", ["router", "gateway"]), { interval: 250 }).toEqual([503, 503]);
  expect(await probeAll("readinessProbe", ["router", "gateway"])).toEqual([200, 200]);
});

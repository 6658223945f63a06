import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { serviceKeyOf } from "@agent-reach/protocol";
import { connect, PermanentError } from "agent-reach";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { startServices } from "../../scripts/reach-processes.mjs";
import { freePort } from "../../scripts/servers.mjs";
import { heldHandler } from "../gateway/client.ts";
import { cleanUpLater } from "../support/clean-up.ts";
import { clusterEnv, startReach } from "../support/processes.ts";
import { startProxy } from "../support/proxy.ts";
import { promtool, rulesPath, startPrometheus } from "./prometheus-server.ts";

const adminToken = "the-admin-token-of-the-metrics-tests";
const metricsToken = "the-metrics-token-of-these-tests";
const oddName = "付款.über";
const oddNamespace = "店";
const policies = `
kind: Policy
capability: pay
breaker: { failures: 3, openFor: 1m }
alerts: { p95: 10s, backlog: false }
---
kind: Policy
capability: rationed
rateLimit: 1/h
alerts: { untaken: 1s }
`;

let cluster: Awaited<ReturnType<typeof startServices>>;
let redis: Awaited<ReturnType<typeof startProxy>>;
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
let meshes: Awaited<ReturnType<typeof connect>>[];

const urlOf = ({ settings }) => settings.REACH_HTTP_URL ?? settings.REACH_GATEWAY_URL;
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const scrape = async (url: string) => (await fetch(`${url}/metrics`, { headers: bearer(metricsToken) })).text();
const scrapeAll = (members) => Promise.all(members.map((member) => scrape(urlOf(member))));
const pay = (count: number, input: string) =>
  Promise.allSettled(Array.from({ length: count }, (_, i) => meshes[i % 2].call("pay", input)));

/** By Node's client, since `fetch` cannot set the Host. */
async function ask(url: string, headers = {}) {
  const [reply] = await once(get(url, { headers, agent: false }), "response");
  return `${reply.statusCode} ${Buffer.concat(await reply.toArray())}`;
}

const startGateway = (env) =>
  startReach(["service", "gateway", "--port", "0"], { env: { ...cluster.settings, ...env } });

beforeAll(async () => {
  const servers = clusterEnv();
  redis = await startProxy(servers.REACH_REDIS_URL);
  cleanUpLater(() => redis.close());
  const tokens = { REACH_ADMIN_TOKEN: adminToken, REACH_METRICS_TOKEN: metricsToken };
  const env = { ...servers, ...tokens, REACH_REDIS_URL: redis.url, REACH_METRICS_LEASE_MS: "3000" };
  cluster = await startServices({ env, orchestrators: 1, bridges: 1, gateway: true });
  cleanUpLater(() => Promise.all(cluster.members.map((member) => member.stop("SIGKILL"))));
  prometheus = await startPrometheus(cluster.members.map(urlOf), metricsToken);

  const join = async (url, namespace?) => {
    const mesh = await connect({ url, namespace, token: adminToken });
    cleanUpLater(() => mesh.close({ timeoutMs: 0 }));
    return mesh;
  };
  meshes = await Promise.all(cluster.routers.map(({ url }) => join(url)));
  const [mesh] = meshes;
  await mesh.config.apply([{ name: "policies.yaml", text: policies }]);
  const handler = (input, task) => {
    task.usage({ inputTokens: 10, outputTokens: 2, cost: 0.25 });
    if (input === "bad") throw new PermanentError("declined");
  };
  await mesh.serve({ name: "till", capabilities: { pay: handler, rationed() {}, held() {} }, onError() {} });
  await (await join(cluster.routers[1].url, oddNamespace)).serve({ name: "till", capabilities: { [oddName]() {} } });
  await mesh.pause({ capability: "held" });
  for (const name of ["held", "rationed"]) for (let i = 0; i < 3; i++) await mesh.submit(name);
});

test("promtool passes the rules, their unit tests and both configurations", async () => {
  expect(await promtool(["check", "rules", "--lint-fatal", rulesPath])).toBe("passes");
  expect(await promtool(["test", "rules", "deploy/prometheus/rules.test.yml"])).toBe("passes");
  const configs = ["deploy/prometheus/prometheus.yml", "deploy/prometheus/compose.yml"];
  expect(await promtool(["check", "config", "--syntax-only", ...configs])).toBe("passes");
});

test("the metrics want their token or the admin's, and the probes want none", async () => {
  for (const url of cluster.members.map(urlOf)) {
    expect(await ask(`${url}/metrics`)).toMatch(/^401 .*REACH_METRICS_TOKEN/);
    expect(await ask(`${url}/metrics`, bearer(serviceKeyOf(adminToken, "bridge")))).toMatch(/^401 /);
    expect(await ask(`${url}/metrics?from=test`, bearer(adminToken))).toMatch(/^200 # HELP/);
    expect(await ask(`${url}/healthz`, { host: "any.example" })).toBe('200 {"alive":true}');
    await expect.poll(() => ask(`${url}/readyz`)).toBe('200 {"ready":true}');
  }
  await expect(connect({ url: cluster.routers[0].url, token: metricsToken })).rejects.toThrow(/token/);
  expect(await ask(`${urlOf(cluster.hub)}/v1/tasks`)).toMatch(/^404 .*only \/healthz/);
  expect((await fetch(`${urlOf(cluster.hub)}/readyz`, { method: "POST" })).status).toBe(405);
});

test("a whole mesh is not ready while it starts, and its open metrics go to no rebound name and load no gateway", async () => {
  const servers = clusterEnv();
  const slow = await startProxy(servers.REACH_REDIS_URL);
  onTestFinished(() => slow.close());
  slow.freeze();
  const httpPort = await freePort();
  const url = `http://127.0.0.1:${httpPort}`;
  const env = { ...servers, REACH_REDIS_URL: slow.url, REACH_ALLOWED_HOSTS: "mesh.example" };
  const starting = startReach(["service", "all", "--port", "0", "--http-port", `${httpPort}`], { env });
  await expect.poll(() => ask(`${url}/readyz`)).toMatch(/^503 .*it is starting/);
  expect(await ask(`${url}/healthz`)).toMatch(/^200 /);
  slow.thaw();
  await starting;

  expect(await ask(`${url}/readyz`)).toMatch(/^200 /);
  expect(await ask(`${url}/metrics`, { host: "rebound.example" })).toMatch(/^403 .*REACH_ALLOWED_HOSTS/);
  const text = await ask(`${url}/metrics`, { host: "mesh.example" });
  expect(text).toMatch(/reach_ready\{service="all"\} 1.*\nreach_metrics_lease_held 1.*\nreach_leases_expired_total 0/s);
  expect(text).not.toContain("reach_http_requests_total");
  await ask(`${url}/v1/tasks/a-secret`);
  await ask(`${url}/a-secret`);
  await expect
    .poll(() => scrape(url))
    .toMatch(/route="\/v1\/tasks\/\{id\}",status="4\d\d"\} 1.*route="none",status="404"\} 1/s);
  expect(await scrape(url)).not.toContain("a-secret");
});

test("a gateway with only its key knows the admin token; draining, it lives, is not ready, and serves what comes", async () => {
  const key = serviceKeyOf(adminToken, "gateway");
  const { url: httpUrl, stop } = await startGateway({ REACH_SERVICE_KEY: key, REACH_SHUTDOWN_MS: "3600000" });
  expect(await ask(`${httpUrl}/metrics`, bearer(adminToken))).toMatch(/^200 /);
  expect(await ask(`${httpUrl}/metrics`, bearer(key))).toMatch(/^401 .*set REACH_METRICS_TOKEN/);
  const { handler: slow, started, release } = heldHandler();
  const agent = await meshes[0].serve({ name: "slow", capabilities: { slow } });
  const call = fetch(`${httpUrl}/v1/call/slow`, { method: "POST", headers: bearer(adminToken) });
  await started;
  const stopped = stop();
  await expect.poll(() => ask(`${httpUrl}/readyz`)).toMatch(/^503 .*it is stopping/);
  expect(await ask(`${httpUrl}/healthz`)).toMatch(/^200 /);
  expect(await ask(`${httpUrl}/v1/agents`, bearer(adminToken))).toMatch(/^200 /);
  release();
  expect((await call).status).toBe(200);
  expect(await stopped).toEqual({ code: 0, signal: null });
  await agent.close();
});

test("Prometheus scrapes every service, counters begin at 0, and the routers' counts add up", async () => {
  const { value } = prometheus;
  await expect.poll(() => value("sum(up * on (instance) reach_ready)")).toBe(7);
  await expect.poll(() => value('count(reach_tasks_ended_total{capability="pay", outcome="failed"} == 0)')).toBe(2);
  const odd = `{namespace="${oddNamespace}", capability="${oddName}"}`;
  await expect.poll(() => value(`sum(reach_capability_instances${odd})`)).toBe(1);

  await Promise.all([pay(8, "good"), pay(2, "bad"), meshes[1].call("never.heard.of").catch(() => {})]);
  const { id } = await meshes[0].context.write({ type: "task_goal", content: "pay" });
  await Promise.all([meshes[1].context.get(id), meshes[0].context.search("", { type: "partial_result" })]);
  await ask(`${cluster.settings.REACH_GATEWAY_URL}/v1/agents`, bearer(adminToken));
  const expected = {
    'reach_tasks_submitted_total{capability="pay"}': 10,
    'reach_tasks_ended_total{capability="pay", outcome="succeeded"}': 8,
    'reach_tasks_ended_total{capability="pay", outcome="failed"}': 2,
    'reach_tasks_routed_total{capability="pay", result="found"}': 10,
    'reach_tasks_routed_total{capability="reach.other", result="unfound"}': 1,
    'reach_task_wait_seconds_count{capability="pay"}': 10,
    'reach_attempt_duration_seconds_bucket{capability="pay", le="300"}': 10,
    'reach_tokens_total{direction="input"}': 100,
    reach_cost_total: 2.5,
    'reach_context_reads_total{result="hit"}': 1,
    'reach_context_reads_total{result="miss"}': 1,
    'reach_rpcs_total{method="ContextService/GetEntry", code="OK"}': 2,
    'reach_http_requests_total{route="/v1/agents", status="200"}': 1,
    'reach_queue_depth{capability="held"}': 3,
    'reach_queue_paused{capability="held"}': 1,
    'reach_queue_limited{capability="rationed"}': 1,
    'reach_breaker_state{state="closed"}': 1,
    'reach_alert_threshold{capability="pay", kind="latency"}': 10,
    'reach_alert_threshold{capability="pay", kind="backlog"}': undefined,
    'count(reach_alert_threshold{capability="reach.other", kind="no_agent"}) > bool 0': 1,
    'count(reach_attempt_duration_seconds_bucket{capability="pay", le="2"}) > bool 0': 1,
    'reach_slots{namespace="default"}': 10,
  };
  const sums = async () =>
    Object.fromEntries(await Promise.all(Object.keys(expected).map(async (one) => [one, await value(`sum(${one})`)])));
  await expect.poll(sums, { interval: 250 }).toEqual(expected);
});

test("promtool passes every service's metrics, and the manual lists them all", async () => {
  const texts = await scrapeAll(cluster.members);
  for (const text of texts) expect(await promtool(["check", "metrics"], text)).toBe("passes");
  const all = texts.join("");
  const rows = [...readFileSync("docs/metrics.md", "utf8").matchAll(/^\| `(reach_\w+)` \| (\w+) \|([^|]*)\|/gm)];
  const types = [...all.matchAll(/^# TYPE (reach_\w+ \w+)/gm)].map(([, nameAndType]) => nameAndType);
  expect(rows.map(([, name, type]) => `${name} ${type}`).sort()).toEqual([...new Set(types)].sort());
  const own = (labels: string, pattern: RegExp) =>
    [...labels.matchAll(pattern)].map(([, label]) => label).filter((label) => !/^(namespace|capability)$/.test(label));
  for (const [, name, , documented] of rows.filter(([, name]) => name !== "reach_repairs")) {
    const [, labels = ""] = new RegExp(`^${name}(?:_count)?(\\{.*\\})? `, "m").exec(all);
    expect(own(labels, /(\w+)="/g), name).toEqual(own(documented, /`(\w+)`/g));
  }
});

test("a failing agent fires the shipped alert, which clears once it succeeds", async () => {
  const firingAfter = (count: number, input: string) => async () => {
    await pay(count, input);
    const alerts = await prometheus.query('ALERTS{alertname="ReachFailures", alertstate="firing"}');
    return alerts.map(({ metric }) => `${metric.namespace} ${metric.capability}`);
  };
  await pay(20, "bad");
  await expect.poll(firingAfter(4, "bad"), { interval: 500, timeout: 60_000 }).toEqual(["default pay"]);
  await pay(1_000, "good");
  await expect.poll(firingAfter(0, "good"), { interval: 100, timeout: 60_000 }).toEqual([]);
});

test("every query of the rules and the dashboard runs, and reads only series that exist", async () => {
  const { panels, templating } = JSON.parse(readFileSync("deploy/grafana/agent-reach.json", "utf8"));
  const queries = [
    ...panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr)),
    ...templating.list.flatMap(({ query }) => /^label_values\((.*), \w+\)$/.exec(query)?.[1] ?? []),
  ].map((query) => query.replaceAll("$__rate_interval", "1m").replace(/\$(namespace|capability)/g, ".+"));
  for (const query of queries) await prometheus.query(query);
  const { groups } = await prometheus.api("rules");
  expect(groups.flatMap(({ rules }) => rules.filter(({ health }) => health !== "ok"))).toEqual([]);

  const rules = parse(readFileSync(rulesPath, "utf8")).groups.flatMap((group) => group.rules);
  const recorded = new Set(rules.map(({ record }) => record));
  const all = [...queries, ...rules.map(({ expr }) => expr)].join("\n");
  const selectors = new Set(all.match(/\b(?:up\b|(?:\w+:)?(?:reach|process|nodejs)_[\w:]+)(?:\{[^}]*\})?/g));
  expect(selectors.size).toBeGreaterThan(50);
  const missing = [];
  for (const selector of selectors) {
    if (recorded.has(selector.replace(/\{.*/, ""))) continue;
    if ((await prometheus.api("series", { "match[]": selector })).length === 0) missing.push(selector);
  }
  expect(missing).toEqual([]);
  for (const { record } of rules.filter((rule) => rule.record?.endsWith("rate5m"))) {
    expect(await prometheus.api("series", { "match[]": record }), record).not.toEqual([]);
  }
});

test("shared gauges count once, also after their router is killed, and counters outlast a frozen Redis", async () => {
  const depthFrom = (routers: number) => () =>
    prometheus.value(`sum(reach_queue_depth{capability="held"}) and count(reach_metrics_lease_held) == ${routers}`);
  await expect.poll(depthFrom(2)).toBe(3);
  const holders = async () =>
    (await scrapeAll(cluster.routers)).map((text) => /^reach_metrics_lease_held 1/m.test(text));
  const held = await vi.waitFor(async () => {
    const answers = await holders();
    expect(answers.toSorted()).toEqual([false, true]);
    return answers.indexOf(true);
  }, 30_000);
  await cluster.routers[held].kill();
  await expect.poll(depthFrom(1), { interval: 100 }).toBe(3);
  const down = 'count(ALERTS{alertname="ReachServiceDown", alertstate="firing"})';
  await expect.poll(() => prometheus.value(down), { interval: 100 }).toBe(1);

  const url = urlOf(cluster.routers[1 - held]);
  redis.freeze();
  const text = await scrape(url);
  expect(text).toMatch(/^reach_tasks_submitted_total\{namespace="default",capability="pay"\} [1-9]/m);
  expect(text).not.toContain("reach_queue_depth{");
  redis.cut();
  await expect.poll(() => ask(`${url}/readyz`)).toMatch(/^503 .*cannot use Redis/);
  expect(await ask(`${url}/healthz`)).toMatch(/^200 /);
});

import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { connect } from "agent-reach";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { startService } from "../../packages/mesh/src/cluster.ts";
import { upTo } from "../support/fault-scenes.ts";
import { startTestMesh } from "../support/mesh.ts";
import { runReach, spawnReach } from "../support/processes.ts";
import { aborted, collect, failureOf } from "../support/two-routers.ts";

const untakenAlertMs = 750;
// The window keeps its five minutes, so that nothing clears by time alone, however slow the machine.
const limits = {
  untakenAlertMs,
  alertHoldMs: 200,
  alertMinTasks: 5,
  totalsFlushMs: 50,
  noAgentMs: 100,
  reconcileMs: 1000,
  backoffMs: 10,
  webhookBackoffMs: 10,
};
const token = randomBytes(24).toString("hex");
const secret = `whsec_${randomBytes(32).toString("base64")}`;
const secretPath = `/services/${randomUUID()}`;
const hang = (_input, { signal }) => aborted(signal);
const fail = () => Promise.reject(new Error("down <!channel>"));
const isOwn = ({ capability }) => capability !== "reach.webhook";
/** `expect.poll` must know its test, which it cannot among concurrent ones. */
const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

/** By namespace: what the webhook has accepted, and how it answers. */
const receivers = new Map();
const server = createServer(async (request, response) => {
  const body = new Webhook(secret).verify(await text(request), request.headers);
  const receiver = receivers.get(body.data.namespace);
  const status = request.url === secretPath ? receiver.statusFor(body) : 404;
  if (status === 200) receiver.posts.push(body);
  response.writeHead(status).end();
});
let mesh: Awaited<ReturnType<typeof startTestMesh>>;
let env: Record<string, string>;

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  env = { REACH_WEBHOOK_HOSTS: host, REACH_WEBHOOK_SECRET: secret, REACH_ALERT_WEBHOOK: `http://${host}${secretPath}` };
  mesh = await startTestMesh({ routers: 2, limits, env: { ...env, REACH_ADMIN_TOKEN: token } });
});
afterAll(async () => {
  await mesh?.close();
  server.close();
});

/** A namespace of the test's own, with a client on each router. */
async function setUp({ onTestFinished }, ...policies) {
  const namespace = randomUUID();
  const receiver = { posts: [], statusFor: (_body) => 200 };
  receivers.set(namespace, receiver);
  async function join(options = {}) {
    const connection = await connect({ url: mesh.urls, namespace, token, ...options });
    onTestFinished(() => connection.close({ timeoutMs: 0 }));
    return connection;
  }
  const [caller, host] = await Promise.all([join(), join({ url: mesh.urls.toReversed() })]);
  async function apply(...all) {
    const text = JSON.stringify(all.map((fields) => ({ kind: "Policy", ...fields })));
    for (const client of [caller, host]) await client.config.apply([{ name: "p.json", text }]);
  }
  if (policies.length > 0) await apply(...policies);
  const notices = [];
  await caller.subscribe("reach.alert.*", ({ data, publishedAt }) => {
    // On a slow machine, a delivery can itself stay untaken for that long before a bridge comes.
    if (data.status && isOwn(data)) notices.push({ ...data, publishedAt });
  });
  const heard = (capability: string, status = "firing") =>
    until(() => {
      const found = notices.find((notice) => notice.capability === capability && notice.status === status);
      expect(found).toBeDefined();
      return found;
    });
  const listed = async () => (await host.alerts()).filter(isOwn);

  /** Everybody has heard of one alert, and of its end, once and in that order. */
  async function expectOneEpisode(kind: string) {
    const { id } = await heard("work", "cleared");
    const episode = ["firing", "cleared"].map((status) => ({ status, id, kind, capability: "work" }));
    expect(await listed()).toEqual([]);
    await until(() =>
      expect(receiver.posts.filter(({ data }) => data.status).map(({ data }) => data)).toMatchObject(episode),
    );
    expect(notices).toMatchObject(episode);
  }
  const serve = (capabilities, card = {}) => host.serve({ name: "worker", capabilities, onError() {}, ...card });
  const callAll = (count: number, input) =>
    Promise.allSettled(upTo(count).map(() => caller.call("work", input, { maxAttempts: 1 })));
  return { namespace, caller, host, join, apply, serve, callAll, notices, receiver, heard, listed, expectOneEpisode };
}

// These two run alone, and first: a namespace that has had an alert is looked at until the file ends.
test("failures stay open while the hub is away, and clear once when it is back", async (context) => {
  const scene = await setUp(context, { capability: "work", alerts: { failures: "50%", untaken: "off" } });
  const { caller, serve, callAll, heard } = scene;
  await serve({ work: (fails) => (fails ? fail() : 1), clock: hang }, { concurrency: 30 });
  await callAll(5, true);
  const { id } = await heard("work");
  await mesh.stopHub();
  context.onTestFinished(() => mesh.startHub());
  await callAll(20, false);
  // Another alert's firing shows that there have been looks, for longer than a clearing takes.
  await caller.submit("clock", null, { agent: "nobody" });
  await heard("clock");
  expect(await scene.listed()).toMatchObject([{ id, value: 1 }, { kind: "untaken" }]);
  await mesh.startHub();
  await heard("work", "cleared");
  expect(scene.notices.filter((notice) => notice.id === id)).toHaveLength(2);
});

test("the command and the gateway list an open alert, and --watch tells of its end", async (context) => {
  const { namespace, caller, serve, heard, apply } = await setUp(context, {
    capability: "work",
    alerts: { backlog: 1, untaken: "off" },
  });
  await serve({ work: hang }, { concurrency: 1 });
  await caller.submitMany(upTo(3).map(() => ({ capability: "work" })));
  const { id, firedAt } = await heard("work");
  const alert = { id, kind: "backlog", capability: "work", firedAt, threshold: 1 };
  const headers = { authorization: `Bearer ${token}`, "reach-namespace": namespace };
  expect(await (await fetch(`${mesh.gatewayUrl}/v1/alerts`, { headers })).json()).toMatchObject({ alerts: [alert] });

  const options = { env: { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace, REACH_TOKEN: token } };
  const watching = spawnReach(["alerts", "--watch", "--json"], options);
  const watchingText = spawnReach(["alerts", "--watch"], options);
  const [{ stdout }, queues] = await Promise.all([runReach(["alerts"], options), runReach(["queues"], options)]);
  expect(queues.stdout).toMatch(/\nwork .* 1\/1 +all slots busy, backlog alert/);
  await watchingText.waitFor(/firing/);
  expect(stdout).toMatch(/^backlog {2}work {2}since .*\n {2}"work" has \d queued task.*\n {2}Next: /);
  await watching.waitFor(/"firing"/);
  await apply({ capability: "work", alerts: "off" });
  await watching.waitFor(/"cleared".*\n/);
  await watchingText.waitFor(/cleared {2}backlog {2}work {2}at \S+Z, after .*\n {2}.*switched off/);
  const lines = watching.output().match(/^\{.*/gm);
  expect(lines.map((line) => JSON.parse(line)).filter(isOwn)).toMatchObject(
    ["firing", "cleared"].map((status) => ({ status, ...alert })),
  );
  expect(await caller.doctor()).toContainEqual(
    expect.objectContaining({ check: "alerts", message: "alerts go out as notices, and to REACH_ALERT_WEBHOOK" }),
  );
});

describe.concurrent("with two routers", () => {
  test("failures fire once and clear once, in order at a webhook that refuses the first tries", async (context) => {
    const scene = await setUp(context, { capability: "work", alerts: { failures: "50%", untaken: "off" } });
    const { caller, serve, callAll, receiver, heard } = scene;
    await serve({ work: (fails) => (fails ? fail() : 1) });
    receiver.statusFor = ({ type }) => (type === "alert.firing" ? 500 : 200);
    await callAll(5, true);
    const { id, firedAt, taskId, nextStep, message } = await heard("work");
    expect(message).toMatch(/^5 of 5 tasks of "work" failed .* 50%; the latest with HANDLER_FAILED: down/);
    expect(await scene.listed()).toMatchObject([
      { id, firedAt: new Date(firedAt), value: 1, threshold: 0.5, nextStep },
    ]);
    expect((await caller.task(taskId).get()).state).toBe("failed");

    await callAll(20, false);
    await heard("work", "cleared");
    await until(async () => expect((await caller.tasks({ capability: "reach.webhook" })).tasks).toHaveLength(3));
    receiver.statusFor = () => 200;
    await scene.expectOneEpisode("failures");
    const posted = (type) => receiver.posts.find((post) => post.type === type);
    expect(posted("alert.firing").text).toMatch(/^FIRING failures in ".*": 5 of 5 .* down &lt;!channel&gt;; see /);
    await until(() => expect(posted("alert.raised")?.data).toMatchObject({ kind: "dead_letters", capability: "work" }));

    const { tasks } = await caller.tasks({ capability: "reach.webhook" });
    expect(new Set(tasks.map((task) => task.caller))).toEqual(new Set(["reach.alert"]));
    const shown = JSON.stringify([
      await Promise.all(tasks.map((task) => caller.task(task.id).get())),
      await collect(caller.audit()),
    ]);
    expect(shown).toContain("alert.firing");
    expect(shown).not.toContain(secretPath);
  });

  test("latency fires once and clears once, and is posted though everything is paused", async (context) => {
    const policy = (p95: string) => ({ capability: "work", alerts: { p95, untaken: "off" } });
    const scene = await setUp(context, policy("50ms"));
    await scene.serve({ work: () => new Promise((resolve) => setTimeout(resolve, 80, 1)) });
    await scene.callAll(5, null);
    await scene.caller.pause({ everything: true });
    expect(await scene.heard("work")).toMatchObject({ threshold: 50, taskId: expect.any(String) });
    // No test can make its attempts quick on every machine.
    await scene.apply(policy("1h"));
    expect((await scene.heard("work", "cleared")).message).toMatch(/^the p95 of 5 attempts .* threshold is 1 h$/);
    await scene.expectOneEpisode("latency");
  });

  test("a backlog fires once and clears once, and is listed for those who may read its tasks", async (context) => {
    const scene = await setUp(context, { capability: "work", alerts: { backlog: 5, untaken: "off" } });
    const { caller, join, serve, heard } = scene;
    await serve({ work: hang }, { concurrency: 1 });
    await caller.submitMany(upTo(9).map((n) => ({ capability: "work", priority: n % 2 ? "low" : "high" })));
    const { id } = await heard("work");
    const listedFor = async (rights) => {
      const made = await caller.tokens.create(randomUUID(), rights);
      return (await join({ token: made.token })).alerts();
    };
    await until(async () => expect(await scene.listed()).toMatchObject([{ id, value: 8, threshold: 5 }]));
    expect(await listedFor({ read: ["tasks:work"] })).toMatchObject([{ id }]);
    expect(await listedFor({ read: ["tasks:other"] })).toEqual([]);
    expect((await failureOf(listedFor({ call: ["work"] }))).reason).toBe("PERMISSION_DENIED");
    await serve({ work: () => 1 }, { name: "quick" });
    await scene.expectOneEpisode("backlog");
  });

  const lonely = { capability: "work", alerts: { noAgent: "400ms", backlog: 1, untaken: "off" } };

  test("work that stays queued with no agent fires no_agent once, and no backlog", async (context) => {
    const scene = await setUp(context, lonely);
    await (await scene.serve({ work: hang })).close();
    const handles = await scene.caller.submitMany(upTo(3).map(() => ({ capability: "work" })));
    const { taskId, value, nextStep } = await scene.heard("work");
    expect([taskId, value >= 400, nextStep]).toEqual([handles[0].id, true, expect.stringContaining("start an agent")]);
    await scene.serve({ work: () => 1 });
    await scene.expectOneEpisode("no_agent");
  });

  test("calls that keep giving up fire no_agent once, and no failures; forgetting the capability clears it", async (context) => {
    const scene = await setUp(context, lonely);
    await (await scene.serve({ work: hang })).close();
    for (let rounds = 0; rounds < 2 || scene.notices.length === 0; rounds++) await scene.callAll(5, null);
    await scene.caller.forgetCapability("work");
    await scene.expectOneEpisode("no_agent");
    expect(scene.notices[1].message).toBe('"work" was forgotten');
  });

  test("calls to names that nobody has registered fire one no_agent, for those who may read every task", async (context) => {
    const scene = await setUp(context, { capability: "reach.other", alerts: { noAgent: "100ms" } });
    const { caller, join, notices } = scene;
    await until(async () => {
      for (const name of ["wrok", "<work>"]) await failureOf(caller.call(name));
      expect(notices).toMatchObject([{ kind: "no_agent", capability: "reach.other" }]);
    });
    expect(notices[0].message).toMatch(/nobody has registered .*; the latest for "(wrok|<work>)"$/);
    const listedFor = async (read) =>
      (await join({ token: (await caller.tokens.create(randomUUID(), { read })).token })).alerts();
    expect(await listedFor(["tasks"])).toContainEqual(expect.objectContaining({ id: notices[0].id }));
    expect((await listedFor(["tasks:reach.*"])).filter(isOwn)).toEqual([]);
    await scene.serve({ wrok: hang, "<work>": hang });
    expect((await scene.heard("reach.other", "cleared")).message).toMatch(/is registered now$/);
  });

  test("work that nobody takes raises one alert for its capability, whatever its queues, until it is switched off", async (context) => {
    const scene = await setUp(context);
    const { caller, serve, heard, apply } = scene;
    await (await serve({ work: hang })).close();
    const handles = await caller.submitMany(upTo(30).map((n) => ({ capability: "work", agent: `agent ${n % 3}` })));
    const { example, count, queuedAt, nextStep, message, publishedAt } = await heard("work");
    expect([10, 20, 30]).toContain(count);
    expect(handles.slice(0, 3).map(({ id }) => id)).toContain(example.taskId);
    expect([example.reason, nextStep]).toEqual(["agent", `see "reach why ${example.taskId}"`]);
    expect(message).toContain("no live agent");
    expect(publishedAt - new Date(queuedAt)).toBeGreaterThan(untakenAlertMs - 100);
    await apply({ capability: "work", alerts: "off" });
    await scene.expectOneEpisode("untaken");
  });

  test("none for work that a limit or a pause holds, but one for busy slots and one for an open breaker", async (context) => {
    const { caller, serve, notices, heard } = await setUp(
      context,
      { capability: "rated", rateLimit: "1/h" },
      { capability: "flowing", rateLimit: "2/s" },
      { capability: "limited", concurrency: 1 },
      { capability: "broken", breaker: { failures: 1, openFor: "1h" } },
      { capability: "busy", alerts: { untaken: "1500ms" } },
    );
    const done = () => 1;
    await serve({ rated: done, flowing: done, paused: done, limited: hang, broken: fail }, { concurrency: 100 });
    await serve({ busy: hang }, { name: "narrow", concurrency: 1 });
    await caller.pause({ capability: "paused" });
    await failureOf(caller.call("broken", null, { maxAttempts: 1 }));
    await caller.submitMany(upTo(150).map(() => ({ capability: "flowing" })));
    await caller.submitMany(
      ["rated", "paused", "limited", "broken", "busy"].flatMap((capability) => [{ capability }, { capability }]),
    );
    expect((await heard("broken")).example.reason).toBe("breaker");
    expect(await heard("busy")).toMatchObject({ count: 1, threshold: 1500, example: { reason: "slot" } });
    expect(notices.map(({ capability }) => capability).sort()).toEqual(["broken", "busy"]);
    await caller.pause({ everything: true });
  });

  test("the wait counts from when a delay or a dependency ended, and paused work alerts only once resumed", async (context) => {
    const { caller, serve, notices, heard } = await setUp(context);
    await (await serve({ delayed: hang, dependent: hang, paused: hang, clock: hang })).close();
    await caller.pause({ capability: "paused" });
    const delayed = await caller.submit("delayed", null, { delayMs: 2 * untakenAlertMs });
    const needed = await caller.submit("clock");
    await caller.submitMany([{ capability: "dependent", dependsOn: [needed.id] }, { capability: "paused" }]);
    await heard("clock");
    await until(async () => expect((await delayed.get()).state).toBe("queued"));
    expect(notices.filter(({ capability }) => ["dependent", "paused"].includes(capability))).toEqual([]);

    await caller.resume({ capability: "paused" });
    await serve({ clock: () => 1 });
    await needed.result();
    const since = async (capability, from) => (await heard(capability)).publishedAt - from;
    // Less a little, for the replicas' estimates of the store's clock.
    expect(await since("delayed", (await delayed.get()).createdAt)).toBeGreaterThan(3 * untakenAlertMs - 100);
    expect(await since("dependent", (await needed.get()).endedAt)).toBeGreaterThan(untakenAlertMs - 100);
    await heard("paused");
    await heard("clock", "cleared");
  });

  test("it fires with no agent and no client connected, for a capability that was forgotten since", async (context) => {
    const { caller, host, serve, receiver } = await setUp(context);
    await (await serve({ work: hang })).close();
    await caller.submit("work", null, { delayMs: 500 });
    await caller.forgetCapability("work");
    await Promise.all([caller.close(), host.close()]);
    const example = { message: expect.stringContaining("forgotten") };
    await until(() => expect(receiver.posts).toMatchObject([{ data: { capability: "work", example } }]));
  });

  test("a webhook that fails is not sent the alert on its own dead letters", async (context) => {
    const { caller, serve, callAll, receiver } = await setUp(context);
    receiver.statusFor = () => 410;
    const capabilities = [];
    await caller.subscribe("reach.alert.dead_letters", ({ data }) => void capabilities.push(data.capability));
    await serve({ work: fail, later: fail });
    await callAll(1, null);
    await until(() => expect(capabilities).toContain("reach.webhook"));
    // Deliveries are submitted in order, so one for that alert would come before this one's.
    receiver.statusFor = () => 200;
    await failureOf(caller.call("later", null, { maxAttempts: 1 }));
    await until(() => expect(receiver.posts).toMatchObject([{ data: { capability: "later" } }]));
    expect((await caller.tasks({ capability: "reach.webhook" })).tasks).toHaveLength(2);
  });
});

test.each([
  ["REACH_WEBHOOK_HOSTS", "", /webhooks may not go to "127.0.0.1:\d+"; .* REACH_WEBHOOK_HOSTS/],
  ["REACH_WEBHOOK_SECRET", "", /REACH_WEBHOOK_SECRET is not set/],
  ["REACH_ALERT_WEBHOOK", `hooks.example${secretPath}`, /is not an http or https URL/],
])("a bridge does not start when %s does not fit the alerts' webhook", async (name, value, cause) => {
  const listen = { host: "127.0.0.1", port: 0 };
  const { message } = await failureOf(
    startService("bridge", { listen, env: { ...env, REACH_URL: mesh.urls[0], [name]: value } }),
  );
  expect(message).toMatch(/^REACH_ALERT_WEBHOOK cannot be used: /);
  expect(message).toMatch(cause);
  expect(message).not.toContain(secretPath);
});

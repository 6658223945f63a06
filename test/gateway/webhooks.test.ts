import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { connect, PermanentError } from "agent-reach";
import { Webhook } from "standardwebhooks";
import { afterAll, describe, expect, test } from "vitest";
import { startService } from "../../packages/mesh/src/cluster.ts";
import { apply, policy } from "../security/fence-helpers.ts";
import { useGateway } from "./scene.ts";

type Reply = number | ((response: ServerResponse) => void);

/** By path: what has come, and the replies that are left to give. After them it answers 204. */
const inboxes = new Map<string, { got; replies: Reply[] }>();
const receiver = createServer(async (request, response) => {
  const { got, replies } = inboxes.get(request.url);
  got.push({ headers: request.headers, body: (await buffer(request)).toString(), at: performance.now() });
  const reply = replies.shift() ?? 204;
  if (typeof reply === "number") response.writeHead(reply).end("the receiver's own words");
  else reply(response);
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
afterAll(() => void receiver.close().closeAllConnections());
const host = `127.0.0.1:${receiver.address().port}`;

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;
const [secret, formerSecret, othersSecret] = [newSecret(), newSecret(), newSecret()];
const signed = Array.from({ length: 16 }, (_, at) => `signed-${at}`);
const env = {
  REACH_WEBHOOK_HOSTS: host,
  REACH_WEBHOOK_SECRET: othersSecret,
  REACH_WEBHOOK_SECRET_MALFORMED: "whsec_c2hvcnQ=",
  ...Object.fromEntries(signed.map((_, at) => [`REACH_WEBHOOK_SECRET_SIGNED_${at}`, `${secret}, ${formerSecret}`])),
};
const limits = { webhookAttempts: 4, webhookBackoffMs: 10, webhookTimeoutMs: 2_000, maxHops: 1 };
const scene = useGateway({ auth: true, env, limits });

const verified = ({ body, headers }, by = secret) => new Webhook(by).verify(body, headers);

/** A namespace with an agent and no action, and a URL that gives these replies. */
async function setUp(context, replies: Reply[] = [], namespace = signed.pop()) {
  const connectWith = async (token) => {
    const mesh = await connect({ url: scene.mesh.urls[0], token, namespace });
    context.onTestFinished(() => mesh.close({ timeoutMs: 0 }));
    return mesh;
  };
  const admin = await connectWith(scene.adminToken);
  const path = `/${randomBytes(6).toString("hex")}?to=me`;
  const got = [];
  inboxes.set(path, { got, replies });
  await admin.serve({
    name: "worker",
    capabilities: {
      echo: (input) => input,
      file: () => ({ file: new Blob(["bytes"]) }),
      fail: () => {
        throw new PermanentError("no", { code: "NO", details: { why: 1 } });
      },
      spend: (_input, task) => task.usage({ inputTokens: 10 }),
      relay: ({ to, input, options }, task) => task.call(to, input, options),
    },
  });
  const deliveries = async () => (await admin.tasks({ capability: "reach.webhook" })).tasks;
  return {
    admin,
    namespace,
    got,
    webhook: `http://${host}${path}`,
    deliveries,
    async as(identity, rights) {
      const issued = await admin.tokens.create(identity, rights);
      return { issued, mesh: await connectWith(issued.token) };
    },
    /** The first delivery, once it has ended. */
    async delivered() {
      await context.expect.poll(deliveries, { timeout: 20_000 }).not.toEqual([]);
      const handle = admin.task((await deliveries()).at(-1).id);
      await handle.result().catch(() => {});
      return handle.get();
    },
    received: (count) => context.expect.poll(() => got.length, { timeout: 20_000 }).toBe(count),
  };
}

describe.concurrent("a webhook", () => {
  test("is asked for over HTTP, and carries the output, signed by each of its namespace's secrets", async (context) => {
    const { admin, as, webhook, got, namespace, delivered } = await setUp(context);
    const { issued, mesh } = await as("shop", { call: ["echo"] });
    const headers = { authorization: `Bearer ${issued.token}` };
    const reply = await fetch(`${scene.url}/v1/submit/echo`, {
      method: "POST",
      headers: { ...headers, "reach-options": JSON.stringify({ webhook, labels: { order: "7" } }) },
      body: '"订单"',
    });
    const { id } = await reply.json();
    const delivery = await delivered();

    const task = await mesh.task(id).get();
    const data = { id, namespace, capability: "echo", state: "succeeded", caller: "shop", labels: { order: "7" } };
    const event = { type: "task.succeeded", timestamp: task.endedAt.toISOString(), data: { ...data, output: "订单" } };
    expect(got.map((one) => [verified(one), verified(one, formerSecret)])).toEqual([[event, event]]);
    expect(() => verified(got[0], othersSecret)).toThrow("No matching signature");
    expect(task.webhook).toBe(webhook);
    expect(await mesh.task(got[0].headers["webhook-id"]).get()).toMatchObject({
      id: delivery.id,
      traceId: task.traceId,
      output: { status: 204 },
    });
    expect(JSON.stringify([task, delivery, await admin.agents()])).not.toContain(secret.slice(6));
    expect((await admin.capabilities()).map(({ name }) => name)).not.toContain("reach.webhook");
    const document = await (await fetch(`${scene.url}/openapi.json`, { headers })).json();
    const { schema } = document.webhooks.taskEnded.post.requestBody.content["application/json"];
    expect(Object.keys(schema.properties.data.properties)).toEqual(expect.arrayContaining(Object.keys(event.data)));
  });

  test("tells of every kind of ending, and leaves out an output that is large or has files", async (context) => {
    const { admin, webhook, got, received } = await setUp(context);
    const submit = (name, capability, input, options = {}) =>
      admin.submit(capability, input, { webhook, labels: { name }, ...options });
    await submit("failed", "fail");
    await (await submit("canceled", "echo", 1, { delayMs: 60_000 })).cancel();
    await submit("late", "echo", 1, { delayMs: 60_000, totalTimeoutMs: 1 });
    await submit("spent", "spend", null, { budget: { tokens: 1 } });
    await submit("most", "echo", "x".repeat(64 * 1024 - 2));
    await submit("large", "echo", "x".repeat(64 * 1024 - 1));
    await submit("file", "file");
    await admin.call("relay", { to: "echo", input: 1, options: { webhook, labels: { name: "last hop" } } });
    await received(8);

    const events = Object.fromEntries(got.map((one) => verified(one)).map((one) => [one.data.labels.name, one]));
    expect(events).toMatchObject({
      failed: { type: "task.failed", data: { error: { reason: "HANDLER_FAILED", code: "NO", details: { why: 1 } } } },
      canceled: { type: "task.canceled", data: { error: { reason: "CANCELED" } } },
      late: { type: "task.timed_out" },
      spent: { type: "task.succeeded" },
      most: { data: { output: expect.stringMatching(/^x+$/) } },
      large: { data: { outputOmitted: true } },
      file: { data: { outputOmitted: true } },
      "last hop": { data: { output: 1 } },
    });
    expect(events.large.data).not.toHaveProperty("output");
  });

  test("is retried under one id, follows no redirect, and waits as a 429 says", async (context) => {
    const elsewhere = { got: [], replies: [] };
    inboxes.set("/elsewhere", elsewhere);
    const { admin, webhook, got, delivered } = await setUp(context, [
      500,
      (response) => response.writeHead(307, { location: "/elsewhere" }).end(),
      (response) => response.destroy(),
      (response) => response.writeHead(429, { "retry-after": "0.3" }).end(),
    ]);
    await admin.call("echo", 1, { webhook });
    const { state, attempts } = await delivered();

    expect([state, elsewhere.got]).toEqual(["succeeded", []]);
    expect(attempts.map(({ outcome }) => outcome)).toEqual(["failed", "failed", "failed", "deferred", "succeeded"]);
    expect(attempts[1].error.message).toContain("follows no redirect");
    expect(JSON.stringify(attempts)).not.toContain("own words");
    expect(new Set(got.map((one) => JSON.stringify([one.headers["webhook-id"], verified(one)]))).size).toBe(1);
    expect(got[4].at - got[3].at).toBeGreaterThan(290);
  });

  test.for([
    { cause: "a 410", replies: [410], code: "HTTP_410" },
    { cause: "its last attempt", replies: [503, 404, 401, 429], code: "HTTP_429" },
  ])("is a dead letter after $cause, and its caller can replay it", async ({ replies, code }, context) => {
    const { admin, as, webhook, got, delivered } = await setUp(context, [...replies]);
    const { mesh } = await as("shop", { call: ["echo"] });
    await mesh.call("echo", 1, { webhook });
    const { id, error } = await delivered();
    expect([error.code, got.length]).toEqual([code, replies.length]);
    expect((await admin.deadLetters.list()).letters.map((letter) => letter.id)).toEqual([id]);

    const stranger = await as("stranger", { call: ["*"] });
    await expect(stranger.mesh.retry(id)).rejects.toMatchObject({ reason: "PERMISSION_DENIED" });
    expect(await (await mesh.retry(id)).result()).toEqual({ status: 204 });
    expect([got.at(-1).headers["webhook-id"], verified(got.at(-1))]).toEqual([id, verified(got[0])]);
  });

  test("is not held up by a receiver that never answers, or never stops", async (context) => {
    const endless = (response) => {
      const pour = () => response.write(Buffer.alloc(64 * 1024), (error) => error || pour());
      response.writeHead(200);
      pour();
    };
    const { admin, webhook, delivered } = await setUp(context, [() => {}, endless]);
    await admin.call("echo", 1, { webhook });
    const { output, attempts } = await delivered();
    expect([attempts[0].error.code, output]).toEqual(["TIMEOUT", { status: 200 }]);
  });

  test("is refused at the submit for another host, and within an allow that leaves it out", async (context) => {
    const { admin, webhook, namespace, received } = await setUp(context);
    const reply = await fetch(`${scene.url}/v1/submit/echo?namespace=${namespace}`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${scene.adminToken}`,
        "reach-options": JSON.stringify({ webhook: "https://other.invalid/" }),
      },
    });
    expect([reply.status, (await reply.json()).detail]).toEqual([403, expect.stringContaining("REACH_WEBHOOK_HOSTS")]);
    expect((await admin.tasks()).tasks).toEqual([]);

    const child = { to: "echo", options: { webhook } };
    await expect(admin.call("relay", child, { allow: ["echo"] })).rejects.toThrow("reach.webhook");
    await admin.call("relay", child, { allow: ["echo", "reach.webhook"] });
    await received(1);
  });

  test("carries nothing but a real outcome", async (context) => {
    const { admin, webhook, got, delivered } = await setUp(context);
    await admin.call("echo", 1, { webhook });
    await delivered();

    const made = { url: webhook, body: { type: "task.succeeded" } };
    const refusal = 'only the mesh starts "reach.webhook"';
    await expect(admin.submit("reach.webhook", made)).rejects.toThrow(refusal);
    await expect(admin.submit("echo", made, { onComplete: "reach.webhook" })).rejects.toThrow(refusal);
    await expect(admin.call("relay", { to: "reach.webhook", input: made })).rejects.toThrow(refusal);
    const step = { to: "reach.step", input: 1, options: { webhook } };
    await expect(admin.call("relay", step)).rejects.toThrow("takes no webhook");
    await expect(admin.serve({ name: "other", capabilities: { "reach.webhook": () => 1 } })).rejects.toThrow("own");

    await apply(admin, policy("down", { breaker: { failures: 1, fallback: { capability: "reach.webhook" } } }));
    await admin.serve({ name: "down", capabilities: { down: () => Promise.reject(new Error("down")) } });
    await expect(admin.call("down", made)).rejects.toThrow(refusal);
    expect(got).toHaveLength(1);
  });

  test("carries the JSON as it was written", async (context) => {
    const { admin, webhook, got, received } = await setUp(context);
    await admin.serve({ name: "exact", capabilities: { exact: () => new JsonText("[1.0, 18446744073709551617]") } });
    await admin.call("exact", null, { webhook });
    await received(1);
    expect(got[0].body).toContain('"output":[1.0, 18446744073709551617]}}');
  });

  test("is not sent for a token that has been revoked", async (context) => {
    const { admin, as, webhook, got, delivered } = await setUp(context);
    const { issued, mesh } = await as("shop", { call: ["echo"] });
    const { id } = await mesh.submit("echo", 1, { webhook, delayMs: 60_000 });
    await admin.tokens.revoke(issued.id);
    await context.expect.poll(() => mesh.tasks().catch(({ reason }) => reason)).toBe("UNAUTHENTICATED");
    await admin.task(id).cancel();
    expect([(await delivered()).error.message, got]).toEqual([expect.stringContaining("revoked"), []]);
  });

  test.for([
    ["unsigned", "REACH_WEBHOOK_SECRET_UNSIGNED is not set"],
    ["malformed", 'REACH_WEBHOOK_SECRET_MALFORMED is not "whsec_" and 24 to 64 bytes'],
  ])("is not sent from the namespace %s, which gets no other's secret", async ([namespace, message], context) => {
    const { admin, webhook, got, delivered } = await setUp(context, [], namespace);
    await admin.call("echo", 1, { webhook });
    const { error } = await delivered();
    expect([error.message, got]).toEqual([expect.stringContaining(message), []]);
    expect(JSON.stringify(error)).not.toContain("c2hvcnQ");
  });
});

test("a delivery waits for a bridge, which goes by its own list of hosts", async (context) => {
  await scene.mesh.stopBridge();
  const { admin, webhook, got, deliveries, delivered } = await setUp(context);
  await admin.call("echo", 1, { webhook });
  await expect.poll(deliveries).toHaveLength(1);
  const { waitingFor } = await admin.task((await deliveries())[0].id).get();
  expect(waitingFor.message).toContain("no bridge");

  const reaching = { REACH_URL: scene.mesh.urls[0], REACH_ADMIN_TOKEN: scene.adminToken, REACH_LOG_LEVEL: "silent" };
  const stricter = await startService("bridge", {
    listen: { host: "127.0.0.1", port: 0 },
    env: { ...env, ...reaching, REACH_WEBHOOK_HOSTS: "" },
  });
  context.onTestFinished(stricter.stop);
  const { error, attempts } = await delivered();
  expect([error.code, attempts.length, got]).toEqual(["HOST_NOT_ALLOWED", 1, []]);
});

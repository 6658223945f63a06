import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { connectVerbatim } from "@agent-reach/sdk/verbatim";
import { test } from "vitest";
import { accept, post, states, untilWaiting } from "./confirm-scene.ts";
import { $, type Scene, startTarget, until } from "./scene.ts";

export function testCallbacks(scene: Scene) {
  async function waitingTask(t, confirm = {}) {
    const target = await startTarget(t, (_, response) => accept(response));
    const space = await scene.namespace(t, {
      name: "ship",
      http: { url: target.url },
      confirm: { callback: {}, ...confirm },
    });
    const handle = await space.caller.submit("ship");
    await untilWaiting(handle);
    return { ...space, handle, target, url: target.requests[0].headers["callback-url"] as string };
  }

  test("a callback ends its task with its body, digit for digit; a repeat is told the same, and another body is refused", async (t) => {
    const { handle, url, join } = await waitingTask(t, states);
    t.expect(await post(url, { state: "packing" })).toMatchObject({ status: 202, body: { settled: false } });
    const text = '{"state":"done","parcel":18446744073709551617}';
    t.expect(await Promise.all([post(url, text), post(url, text)])).toMatchObject([{ status: 200 }, { status: 200 }]);
    t.expect(await (await join({}, connectVerbatim)).task(handle.id).result()).toMatchObject({ text });
    t.expect(await post(url, text)).toMatchObject({ status: 200, body: { settled: true } });
    t.expect(await post(url, { state: "failed" })).toMatchObject({
      status: 409,
      body: { reason: "IDEMPOTENCY_CONFLICT" },
    });
  });

  test("why names the callback or the next poll that a task waits for, and not a timeout", async (t) => {
    const { handle, url, caller, target, apply } = await waitingTask(t, { ...states, retries: 1 });
    const whyWith = async ({ id }, children: number) =>
      (await until(() => caller.why(id).then((why) => why.steps.length > children && why))).message;
    // The first request's timeout is then older than the second's callback.
    await post(url, { state: "failed" });
    await until(() => target.requests.length === 2);
    t.expect(await whyWith(handle, 2)).toContain("to call the gateway back");

    const confirm = { ...states, poll: { path: "/job", interval: "1h" }, timeout: "2h" };
    await apply({ name: "polled", http: { url: target.url }, confirm });
    t.expect(await whyWith(await caller.submit("polled"), 2)).toContain("a sleep of 3600000 ms");
  });

  test("a callback that is wrong gets a problem that names the cause, and the task goes on waiting", async (t) => {
    const { handle, url, caller, target } = await waitingTask(t, states);
    await caller.submit("ship");
    await until(() => target.requests.length === 2);
    const [base, ticket] = url.split("/v1/callbacks/");
    const [namespace, id, secret] = ticket.split(".");
    const othersSecret = (target.requests[1].headers["callback-url"] as string).split(".").at(-1);
    const at = (...parts: string[]) => `${base}/v1/callbacks/${parts.join(".")}`;
    const done = { state: "done" };
    const large = JSON.stringify({ ...done, note: "x".repeat(1 << 20) });
    const cases = [
      [404, "no such callback", at(namespace, id, othersSecret), done],
      [404, "no such callback", at(namespace, handle.id, secret), done],
      [404, "no such callback", at(namespace, randomUUID(), secret), done],
      [404, "no such callback", at("b3RoZXI", id, secret), done],
      [404, "no such callback", url.slice(0, -1), done],
      [404, "no such route", `${base}/v1/${ticket}`, done],
      [405, "POST or PUT", url, undefined, { method: "GET" }],
      [400, "not JSON", url, '{"state":'],
      [400, "not UTF-8", url, new Uint8Array([0x22, 0xff, 0x22])],
      [413, "over the limit", url, large],
      [413, "over the limit", url, undefined, { body: new Blob([large]).stream(), duplex: "half" }],
      [413, "nests deeper", url, "[".repeat(5000) + "]".repeat(5000)],
      [400, "uncompressed", url, gzipSync("{}"), { headers: { "content-encoding": "gzip" } }],
      [422, "body.state", url, { status: "done" }],
    ] as const;
    for (const [status, detail, to, body, init] of cases) {
      const answer = await post(to, body, init as RequestInit);
      t.expect(answer, detail).toMatchObject({ status, type: "application/problem+json", body: { status } });
      t.expect(answer.body.detail).toContain(detail);
      t.expect(JSON.stringify(answer)).not.toContain(secret);
    }
    t.expect(await post(url, `\uFEFF${JSON.stringify(done)}\r\n`)).toMatchObject({ status: 200 });
    t.expect(await handle.result()).toEqual(done);
  });

  test.for([
    ["state=done&note=a+b%26c", { state: "done", note: "a b&c" }],
    ['{"note":"a=b"}', { note: "a=b" }],
    ["", null],
  ])("a callback may be a form, JSON that is called one, or empty: %j", async ([body, output], t) => {
    const { handle, url } = await waitingTask(t);
    await post(url, body, { method: "PUT", headers: { "content-type": "application/x-www-form-urlencoded" } });
    t.expect(await handle.result()).toEqual(output);
  });

  test("a callback that overtakes the 202 counts, and its URL shows nowhere, though the target repeats it", async (t) => {
    let early: unknown;
    const target = await startTarget(t, async ({ body }, response) => {
      const { notify, refuse } = JSON.parse(body);
      if (refuse) return response.writeHead(422).end(`cannot reach ${encodeURIComponent(notify)}`);
      early = await post(notify, { notify });
      accept(response, { notify }, { link: notify });
    });
    const { caller } = await scene.namespace(t, {
      name: "ship",
      http: { url: target.url, body: { notify: $("callbackUrl"), refuse: $("input") } },
      confirm: { callback: { header: "X-Notify" } },
    });
    const handles = [await caller.submit("ship", false), await caller.submit("ship", true)];
    t.expect(await handles[0].result()).toEqual({ notify: t.expect.stringMatching(/\.\[redacted\]$/) });
    await t.expect(handles[1].result()).rejects.toThrow("[redacted]");
    t.expect(early).toMatchObject({ status: 200 });
    t.expect(target.requests[0].headers["x-notify"]).toBe(JSON.parse(target.requests[0].body).notify);

    const seen = [];
    for (const { id } of handles) {
      const { tasks } = await caller.tasks({ traceId: (await caller.task(id).get()).traceId });
      t.expect(tasks.map(({ capability }) => capability)).toContain("reach.callback");
      seen.push(tasks, await caller.trace(id), await Promise.all(tasks.map((task) => caller.task(task.id).get())));
    }
    const text = JSON.stringify(seen, (_, value) =>
      value instanceof Error ? { ...value, text: value.message } : value,
    );
    for (const { body } of target.requests) t.expect(text).not.toContain(JSON.parse(body).notify.slice(-43));
  });

  test("a callback that comes after the timeout, or after a cancel, is told that it is too late", async (t) => {
    const canceled = await waitingTask(t);
    await canceled.handle.cancel();
    t.expect(await post(canceled.url, {})).toMatchObject({ status: 410 });

    await canceled.apply({
      name: "ship",
      http: { url: canceled.target.url },
      confirm: { callback: {}, timeout: "20ms" },
    });
    await t.expect(canceled.caller.call("ship")).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });
    t.expect(await post(canceled.target.requests[1].headers["callback-url"] as string, {})).toMatchObject({
      status: 410,
    });
  });

  test("a request whose 202 is lost is sent again with the same URL, or not at all if its callback has come", async (t) => {
    const target = await startTarget(t, async ({ headers }, response) => {
      if (target.requests.length === 2) await post(headers["callback-url"] as string, { parcel: 7 });
      response.destroy();
    });
    const action = { name: "ship", idempotent: true, http: { url: target.url }, confirm: { callback: {} } };
    const { caller } = await scene.namespace(t, action);
    t.expect(await caller.call("ship")).toEqual({ parcel: 7 });
    const urls = target.requests.map(({ headers }) => headers["callback-url"]);
    t.expect(urls).toEqual([urls[0], urls[0]]);
  });

  test("a callback that has come settles a request that cannot be sent again, though its reply is lost", async (t) => {
    const target = await startTarget(t, async ({ headers, body }, response) => {
      if (body === "true") await post(headers["callback-url"] as string, { parcel: 7 });
      response.destroy();
    });
    const { caller } = await scene.namespace(t, { name: "ship", http: { url: target.url }, confirm: { callback: {} } });
    t.expect(await caller.call("ship", true)).toEqual({ parcel: 7 });
    await t.expect(caller.call("ship", false)).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });
    t.expect(target.requests).toHaveLength(2);
  });
}

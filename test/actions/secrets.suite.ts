// A secret of every kind is planted in a real process, and a target behind HTTPS says it back in every way that it can.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { type AddressInfo, createConnection, createServer } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import { connect } from "agent-reach";
import { type TestContext, test } from "vitest";
import { spawnReach, withSettings } from "../../scripts/reach-processes.mjs";
import { clusterEnv } from "../support/processes.ts";
import { $, fileOf, folderOf, makeAuthority, modulesDir, startTarget, until } from "./scene.ts";

const random = () => randomBytes(12).toString("hex");
/** Percent-encoding and JSON's escapes leave these two words as they are, and change what is between them. */
const plant = () => `${random()}/+=${random()}`;

/** Each word as it is, in hexadecimal, and in base64 wherever in a longer text it begins. */
function tracesOf(secret: string) {
  return secret
    .split("/+=")
    .flatMap((word) => [
      word,
      Buffer.from(word).toString("hex"),
      ...[0, 1, 2].map((skipped) => btoa(word.slice(skipped, skipped + 21))),
    ]);
}

const auths = {
  BEARER: { type: "bearer" },
  BASIC: { type: "basic", username: "shop" },
  HEADER: { type: "apiKey", header: "X-Key" },
  QUERY: { type: "apiKey", query: "key" },
  COOKIE: { type: "apiKey", cookie: "key" },
  OAUTH: { type: "oauth2", clientId: "shop", tokenUrl: "/token" },
  OAUTH_REFUSED: { type: "oauth2", clientId: "shop", tokenUrl: "/refuse", clientAuth: "body" },
};
const ways = ["reply", "text", "bytes", "stream", "refuse", "fail", "garble", "away", "move", "drop"];

/** Between a service and a store, keeping all that is sent: what a store was never sent, it cannot hold. */
async function tap({ onTestFinished }: TestContext, address: string) {
  const url = new URL(address);
  const { hostname, port } = url;
  const streams: Buffer[][] = [];
  const server = createServer((near) => {
    const [far, chunks] = [createConnection(Number(port), hostname), []];
    streams.push(chunks);
    near.on("data", (chunk) => chunks.push(chunk)).on("error", () => far.destroy());
    near.pipe(far.on("error", () => near.destroy())).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url: url.href.replace(/\/$/, ""), read: () => Buffer.concat(streams.flat()) };
}

/** How to start a whole mesh on this run's drivers, and how to read what each of its stores has had. */
async function storage(t: TestContext) {
  if (process.env.REACH_TEST_DRIVERS === "cluster") {
    const [env, stores] = [clusterEnv(), {}];
    for (const store of ["REDIS", "NATS", "POSTGRES"]) {
      const { url, read } = await tap(t, env[`REACH_${store}_URL`]);
      [env[`REACH_${store}_URL`], stores[store]] = [url, read];
    }
    return { args: ["service", "all"], env, stores };
  }
  const data = await folderOf(t);
  const filesIn = (folder: string) => () =>
    Buffer.concat(
      readdirSync(join(data, folder), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => readFileSync(join(entry.parentPath, entry.name))),
    );
  const stores = Object.fromEntries(["store", "bus", "sql"].map((folder) => [folder, filesIn(folder)]));
  return { args: ["dev", "--data", data], env: {}, stores };
}

export function testSecrets() {
  test("a planted secret is in no log, store, trace, audit record or error, however the target says it back", async (t) => {
    const secrets = Object.fromEntries(Object.keys(auths).map((name) => [name, plant()]));
    const accessToken = plant();
    /** Said beside each secret. Wherever it is found, a secret would have been. */
    const canary = random();
    const elsewhere = await startTarget(t, () => "reached");
    const authority = await makeAuthority(t);
    const misnamed = await startTarget(t, () => "reached", await authority.certify("misnamed", "DNS:other.test"));
    const sayBack = ({ url, headers, body }, response) => {
      const [, way, name] = url.split(/[/?]/);
      const own = [secrets[name], name === "OAUTH" && accessToken].filter(Boolean);
      const spelt = own.flatMap((each) => [each, btoa(each), btoa(`x${each}`), encodeURIComponent(each)]);
      const said = [canary, url, headers.authorization, headers["x-key"], headers.cookie, ...spelt].join(" ");
      const echo = { said, body, ...(own[0] && { [own[0]]: true }) };
      const as = (status: number, type: string, more = {}) =>
        response.writeHead(status, said, { "content-type": type, "x-said": said, ...more });
      const redirect = (to: string) =>
        as(307, "text/plain", { location: `${to}/${name}/${encodeURIComponent(said)}` }).end(said);
      const answers = {
        token: () => ({ access_token: accessToken, token_type: "Bearer", expires_in: 3600 }),
        reply: () => as(200, "application/json").end(JSON.stringify(echo).replaceAll("/", "\\/")),
        text: () => as(200, "text/plain").end(said),
        bytes: () => as(200, "application/octet-stream").end(said),
        stream: () => as(200, "text/event-stream").end(`data: ${JSON.stringify(echo)}\n\ndata: ${said}\n\n`),
        refuse: () =>
          as(401, "application/json").end(JSON.stringify({ ...echo, error: said, error_description: body })),
        fail: () => as(503, "text/html").end(`<p>${said}</p>`),
        garble: () => as(200, "application/json").end(`{${said}`),
        away: () => redirect(`${elsewhere.url}/reply`),
        move: () => redirect("/fail"),
        accept: () =>
          as(202, "application/json", { location: `/reply/${name}?said=${encodeURIComponent(said)}` }).end(
            JSON.stringify(echo),
          ),
        drop: () => void response.socket.end(`${said}\r\n\r\n`),
      };
      return answers[way]();
    };
    const target = await startTarget(t, sayBack, await authority.certify("target", "IP:127.0.0.1"));

    const { args, env, stores } = await storage(t);
    const adminToken = random();
    const child = spawnReach([...args, "--port", "0"], {
      nodeFlags: ["--liftoff-only"],
      env: {
        ...env,
        ...Object.fromEntries(Object.entries(secrets).map(([name, secret]) => [`REACH_SECRET_${name}`, secret])),
        NODE_EXTRA_CA_CERTS: authority.file,
        REACH_ADMIN_TOKEN: adminToken,
        REACH_LOG_LEVEL: "trace",
        REACH_MIDDLEWARE_DIR: modulesDir,
      },
    });
    t.onTestFinished(async () => void (await child.stop("SIGKILL")));
    const { url } = await withSettings(child);
    const [admin, neighbour] = [
      await connect({ url, token: adminToken }),
      await connect({ url, token: adminToken, namespace: "next-door" }),
    ];
    t.onTestFinished(
      async () => void (await Promise.all([admin, neighbour].map((mesh) => mesh.close({ timeoutMs: 0 })))),
    );

    const actionOf = (name: string, more = {}) => ({
      name,
      idempotent: true,
      http: { url: `${target.url}/{way}/${name}`, auth: { ...auths[name], secret: name } },
      middleware: [{ normalize: [$("output"), $("headers")] }, { log: { bodies: true } }],
      ...more,
    });
    await admin.config.apply(
      fileOf([
        ...Object.keys(auths).map((name) => actionOf(name)),
        actionOf("BEARER", { name: "module", middleware: [{ module: "reveal.mjs" }] }),
        actionOf("BEARER", {
          name: "misnamed",
          http: { url: misnamed.url, auth: { ...auths.BEARER, secret: "BEARER" } },
        }),
        actionOf("QUERY", {
          name: "confirmed",
          confirm: { poll: { interval: "10ms" }, timeout: "1m", succeeded: "status == 200" },
        }),
      ]),
    );
    const waysOf = { OAUTH_REFUSED: ["reply"], module: ["reply"], confirmed: ["accept"] };
    const calls = [...Object.keys(auths), "module", "confirmed"].flatMap((capability) =>
      (waysOf[capability] ?? ways).map((way) => ({
        capability,
        input: { way },
        maxAttempts: 2,
        backoffMs: 0,
      })),
    );
    const handles = await admin.submitMany(calls);
    const seen = { endings: [], events: [], records: [], traces: [], audit: [] };
    await Promise.all(
      handles.map(async (handle) => {
        const ending = await handle.result().catch((error) => error);
        const isBytes = ending[0] instanceof Blob || ending[0] instanceof Uint8Array;
        seen.endings.push(ending, isBytes && (await new Response(ending[0]).text()));
        for await (const event of handle.watch()) seen.events.push(event);
        seen.records.push(await handle.get(), await admin.why(handle.id));
        seen.traces.push(await admin.trace(handle.id));
      }),
    );
    t.expect(await handles.at(-1).get(), "the confirmed one").toMatchObject({ state: "succeeded" });

    await t.expect(admin.call("misnamed", null, { maxAttempts: 1 })).rejects.toThrow("ERR_TLS_CERT_ALTNAME_INVALID");
    t.expect(misnamed.requests).toEqual([]);

    // Another namespace names the same secret, and is not given it.
    await neighbour.config.apply(fileOf([actionOf("BEARER")]));
    const sent = target.requests.length;
    await t.expect(neighbour.call("BEARER", { way: "reply" })).rejects.toThrow("REACH_SECRET_NEXT_DOOR__BEARER");
    t.expect([target.requests.length, elsewhere.requests.length]).toEqual([sent, 0]);

    // A task is in the audit log once it is in history, so after this the database has been sent all of them.
    await until(async () => {
      seen.audit = [];
      for await (const line of admin.audit()) seen.audit.push(line);
      return handles.every(({ id }) => seen.audit.some((line) => line.id === id));
    });
    await Promise.all([admin, neighbour].map((mesh) => mesh.close()));
    await child.stop();

    const shown = (value) =>
      inspect(value, { depth: 30, maxArrayLength: null, maxStringLength: null, breakLength: Number.POSITIVE_INFINITY });
    const places = {
      log: child.output(),
      ...Object.fromEntries(Object.entries(seen).map(([place, values]) => [place, shown(values)])),
      ...Object.fromEntries(Object.entries(stores).map(([place, read]) => [place, read()])),
    };
    const planted = { ...secrets, accessToken };
    const foundIn = (content) =>
      Object.keys(planted).filter((name) => tracesOf(planted[name]).some((trace) => content.includes(trace)));
    t.expect(foundIn(shown(target.requests)), "what the target was sent").toEqual(Object.keys(planted));
    for (const [place, content] of Object.entries(places)) {
      t.expect
        .soft({ place, canary: content.includes(canary), secrets: foundIn(content) })
        .toEqual({ place, canary: true, secrets: [] });
    }
  });
}

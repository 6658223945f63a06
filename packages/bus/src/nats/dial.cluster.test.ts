import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defaultLimits } from "@agent-reach/protocol";
import { nkeys } from "nats";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { startNats } from "../../../../scripts/servers.mjs";
import { makeCertificate } from "../../../../test/support/certificates.ts";
import { tempFolder } from "../../../../test/support/processes.ts";
import { bodiesOf, inboxOf, log } from "../bus.suite.ts";
import { openNatsBus } from "./nats-bus.ts";

let folder: string;
beforeAll(() => {
  folder = tempFolder();
});

function saved(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

async function serverWith(config: string) {
  const server = await startNats({ args: ["--config", saved("nats.conf", config)] });
  onTestFinished(() => server.stop());
  return server;
}

async function open(url: string, options = {}) {
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const bus = await openNatsBus({ url, mesh: "m", limits: defaultLimits, maxLogBytes: 1 << 20, warn, ...options });
  onTestFinished(() => bus.close());
  return Object.assign(bus, { warnings });
}

async function expectWorks(url: string, options = {}) {
  const bus = await open(url, options);
  const { got } = await inboxOf(bus, "a");
  const position = await bus.append(log("t"), "kept");
  await bus.send("a", "sent");
  expect(await bodiesOf(bus, log("t"), position - 1)).toEqual(["kept"]);
  await expect.poll(() => got).toEqual(["sent"]);
  expect(bus.warnings).toEqual([]);
  return bus;
}

async function refusal(url: string, options = {}) {
  const { message } = await open(url, options).catch((error) => error);
  expect(message).not.toMatch(/hunter|SU[A-Z2-7]{20}|PRIVATE/);
  return message;
}

const as = (who: string, { url }) => url.replace("//", `//${who}@`);
const seedOf = (pair) => Buffer.from(pair.getSeed()).toString();

test("a password works with the permissions that the manual lists, and a missing one is named", async () => {
  const server = await serverWith(`authorization { users: [
    { user: me, password: "hunter@,2", permissions: { publish: ["m.>", "$JS.API.>"], subscribe: ["m.>", "_INBOX.>"] } }
    { user: mute, password: hunter, permissions: { publish: ["$JS.API.>"] } }
  ] }`);
  await expectWorks(`${server.url},${as("me:hunter%40%2C2", server)}`);
  for (const url of [server.url, as("me:hunter3", server)]) {
    expect(await refusal(url)).toMatch(/Authorization Violation.*check the user and password/);
  }
  const mute = await open(as("mute:hunter", server));
  await mute.send("a", "");
  await expect.poll(() => mute.warnings[0]).toContain("PERMISSIONS_VIOLATION (publish to m.v1.inbox.to.a)");
});

test("a token works", async () => {
  const server = await serverWith('authorization { token: "hunter/2" }');
  await expectWorks(as("hunter%2F2", server));
  expect(await refusal(as("hunter3", server))).toContain("Authorization Violation");
});

test("an nkey's seed works, and one that replaces it is used with no restart", async () => {
  const [first, second] = [nkeys.createUser(), nkeys.createUser()];
  const admitting = (user) => `authorization { users: [{ nkey: ${user.getPublicKey()} }] }`;
  const server = await serverWith(admitting(first));
  await expectWorks(server.url, { creds: seedOf(first) });
  expect(await refusal(server.url, { creds: seedOf(second) })).toMatch(/Authorization Violation.*REACH_NATS_CREDS/);
  const bus = await expectWorks(server.url, { creds: saved("user.nk", `${seedOf(first)}\n`) });

  saved("nats.conf", admitting(second));
  saved("user.nk", "");
  await server.restart();
  await expect.poll(() => bus.warnings.join()).toContain("AUTHORIZATION_VIOLATION");
  saved("user.nk", seedOf(second));
  await expect.poll(() => bus.ready()).toBe(true);
});

test("a .creds file works, however it was saved", async () => {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const user = nkeys.createUser();
  function jwt(issuer, subject, nats) {
    const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } };
    const parts = [{ typ: "JWT", alg: "ed25519-nkey" }, claims].map((part) => Buffer.from(JSON.stringify(part)));
    const signed = parts.map((part) => part.toString("base64url")).join(".");
    return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
  }
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
  const server = await serverWith(`
    operator: "${jwt(operator, operator, { type: "operator" })}"
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload: {
      ${system.getPublicKey()}: "${jwt(operator, system, { type: "account", limits: { ...unlimited, conn: -1 } })}"
      ${account.getPublicKey()}: "${jwt(operator, account, { type: "account", limits })}"
    }`);
  const block = (what, text) => `-----BEGIN ${what}-----\n${text}\n------END ${what}------\n`;
  const token = jwt(account, user, { type: "user", ...unlimited });
  const creds = `${block("NATS USER JWT", token)}\n${block("USER NKEY SEED", seedOf(user))}`;
  const windows = `\ufeff${creds.trim().replaceAll("\n", "\r\n")}`;
  for (const content of [creds, windows, Buffer.from(windows, "utf16le")]) {
    await expectWorks(server.url, { creds: saved("user.creds", content) });
  }
  expect(await refusal(server.url, { creds: seedOf(user) })).toContain("Authorization Violation");
});

test("TLS checks the authority and the name, and shows a client certificate", async () => {
  const [ca, stranger] = [await makeCertificate(folder, "ca"), await makeCertificate(folder, "stranger")];
  const client = await makeCertificate(folder, "client", ca);
  async function named(altName: string) {
    const { cert, key } = await makeCertificate(folder, "server", ca, altName);
    return serverWith(
      `tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${ca.cert}", verify: true, timeout: 20 }`,
    );
  }
  const text = (path?: string) => path && readFileSync(path, "utf8");
  const using = (trusted, pair?) => ({ tls: { ca: text(trusted.cert), cert: text(pair?.cert), key: text(pair?.key) } });

  const { url } = await named("IP:127.0.0.1");
  await expectWorks(url, using(ca, client));
  expect(await refusal(url.replace("nats:", "tls:"))).toContain("set REACH_NATS_TLS_CA");
  expect(await refusal(url, using(stranger, client))).toContain("set REACH_NATS_TLS_CA");
  const unvouched = await Promise.all([undefined, stranger].map((pair) => refusal(url, using(ca, pair))));
  for (const message of unvouched) expect(message).toContain("REACH_NATS_TLS_CERT");
  expect(await refusal((await named("DNS:localhost")).url, using(ca, client))).toContain("call it by a name");
  expect(await refusal(process.env.REACH_TEST_NATS_URL, using(ca))).toContain("it has no TLS");
});

test.each([
  ["nats://hunter/2@127.0.0.1:1", {}, "percent-encode"],
  ["nats://me:hunter%@127.0.0.1:1", {}, "percent-encode"],
  ["nats://hunter@127.0.0.1:1,nats://hunter2@127.0.0.1:1", {}, "different ones"],
  ["nats://hunter@127.0.0.1:1", { creds: "user.creds" }, "so has REACH_NATS_CREDS"],
  ["nats://127.0.0.1:1", { creds: "hunter.creds" }, "REACH_NATS_CREDS cannot be read (ENOENT)"],
  ["nats://127.0.0.1:1", { creds: import.meta.filename }, "REACH_NATS_CREDS holds no seed"],
  ["nats://127.0.0.1:1", { creds: `SU${"A".repeat(56)}` }, "REACH_NATS_CREDS holds a damaged seed"],
])("%s with %o is refused before it is dialed", async (url, options, complaint) => {
  expect(await refusal(url, options)).toContain(complaint);
});

test("several replicas are refused on one server", async () => {
  expect(await refusal(process.env.REACH_TEST_NATS_URL, { replicas: 3 })).toContain("is one server and no cluster");
});

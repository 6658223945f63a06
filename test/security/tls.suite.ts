import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Channel, clientTlsOf, defaultLimits, readTlsSettings } from "@agent-reach/protocol";
import { Health } from "@agent-reach/protocol/health";
import { createLog, serveGrpc, warnIfInTheClear } from "@agent-reach/service-kit";
import { connect } from "agent-reach";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startService } from "../../packages/mesh/src/cluster.ts";
import { startEmbedded } from "../../packages/mesh/src/embedded.ts";
import { readTls } from "../../packages/mesh/src/tls.ts";
import { makeCertificate, openssl } from "../support/certificates.ts";
import { startTestMesh } from "../support/mesh.ts";
import { adminToken, isEmbedded, onOneSet } from "./scene.ts";

const listen = { host: "127.0.0.1", port: 0 };
const serving = ({ cert, key }) => ({ REACH_TLS_CERT: cert, REACH_TLS_KEY: key });
const text = (path: string) => readFileSync(path, "utf8");

function recordingLog() {
  const warnings: string[] = [];
  return Object.assign(createLog("silent"), { warnings, warn: (message) => warnings.push(message) });
}

/** A port that answers only health checks. */
async function startPort({ onTestFinished }, env) {
  const log = recordingLog();
  const settings = {
    limits: { ...defaultLimits, shutdownMs: 100 },
    log,
    adminTokens: [],
    tls: readTls(env, log).server,
  };
  const server = await serveGrpc({ routes: [], ready: () => true }, listen, settings);
  onTestFinished(() => server.stop());
  return { ...server, warnings: log.warnings };
}

const ask = (channel: Channel) =>
  channel.unary(Health.method.check, {}, { principal: { namespace: "n", identity: "i" } }).then(
    () => "answered",
    (error) => error.message,
  );

function askOnce({ address }, tls) {
  const channel = new Channel("the service", address, { tls: clientTlsOf(tls) });
  return ask(channel).finally(() => channel.close());
}

export function testTls() {
  const made = {};
  let folder: string;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "reach-tls-"));
    const make = async (name, issuer, altNames) => (made[name] = await makeCertificate(folder, name, issuer, altNames));
    const [ca, otherCa] = await Promise.all([make("ca"), make("otherCa")]);
    await Promise.all([
      make("local", ca, "IP:127.0.0.1"),
      make("named", ca, "DNS:*.mesh.test"),
      make("client", ca),
      make("stranger", otherCa, "IP:127.0.0.1"),
    ]);
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  function saved(name: string, content: string | Buffer) {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }

  onOneSet.concurrent("each usual mistake in connecting is named, with its setting", async (context) => {
    const { ca, otherCa, local, named, client, stranger } = made;
    const plain = await startPort(context, {});
    const secure = await startPort(context, serving(local));
    const misnamed = await startPort(context, serving(named));
    const mutual = await startPort(context, { ...serving(local), REACH_TLS_CLIENT_CA: ca.cert });
    const trusting = { ca: ca.cert };
    for (const [port, tls, outcome] of [
      [secure, trusting, /^answered/],
      [secure, { ca: local.cert }, /^answered/],
      [secure, false, /if it uses TLS, set REACH_TLS_CA/],
      [plain, trusting, /does not use TLS; set REACH_TLS=off/],
      [secure, true, /not trusted here; set REACH_TLS_CA/],
      [secure, { ca: otherCa.cert }, /not trusted here/],
      [misnamed, trusting, /another name \(.*127\.0\.0\.1.*REACH_TLS_SERVER_NAME/],
      [misnamed, { ...trusting, serverName: "other.test" }, /another name \(.*DNS:\*\.mesh\.test\)/],
      [misnamed, { ...trusting, serverName: "eu.mesh.test" }, /^answered/],
      [mutual, trusting, /asks for a client certificate.*REACH_TLS_CLIENT_CERT/],
      [mutual, { ...trusting, ...stranger }, /one that its REACH_TLS_CLIENT_CA signed/],
      [mutual, { ...trusting, ...client }, /^answered/],
    ]) {
      context.expect.soft(await askOnce(port, tls)).toMatch(outcome);
    }
    await expect(connect({ url: plain.address, tls: trusting })).rejects.toMatchObject({
      reason: "UNAVAILABLE",
      message: expect.stringContaining("does not use TLS"),
    });
  });

  onOneSet.concurrent("files that will not do are named at the start, and no key is shown", async () => {
    const { ca, local, client } = made;
    const [locked, der, expired] = ["locked.key", "local.der", "expired.crt"].map((name) => join(folder, name));
    await Promise.all([
      openssl("pkey", "-in", local.key, "-aes128", "-passout", "pass:word", "-out", locked),
      openssl("x509", "-in", local.cert, "-outform", "der", "-out", der),
      openssl("x509", "-in", local.cert, "-key", local.key, "-days", "0", "-out", expired),
    ]);
    const keyBody = text(local.key).split("\n").slice(1, -2).join("");
    for (const [env, fault] of [
      [{ REACH_TLS_CERT: local.cert }, /REACH_TLS_CERT is set, and REACH_TLS_KEY is not/],
      [{ REACH_TLS_CLIENT_CA: ca.cert }, /has no certificate/],
      [{ REACH_TLS_CA: join(folder, "none") }, /REACH_TLS_CA \(".*none"\) cannot be read: there is no such file/],
      [{ REACH_TLS_CA: folder }, /it is a folder/],
      [{ REACH_TLS: "maybe" }, /give "on" or "off"/],
      [{ REACH_TLS_SERVER_NAME: "mesh.test:8478" }, /no scheme or port/],
      [serving({ ...local, key: client.key }), /REACH_TLS_KEY .* is not the key of REACH_TLS_CERT/],
      [serving({ cert: text(local.key), key: local.cert }), /^REACH_TLS_CERT holds no certificate.*swapped/],
      [serving({ ...local, key: keyBody }), /^REACH_TLS_KEY cannot be read/],
      [serving({ ...local, key: locked }), /passphrase/],
      [serving({ ...local, cert: der }), /if it is DER/],
      [serving({ ...local, cert: expired }), /expired on/],
      [serving({ ...local, cert: text(ca.cert) + text(local.cert) }), /own certificate first/],
      [serving({ ...local, cert: text(local.cert) + text(ca.cert).slice(0, 200) }), /cut short/],
    ]) {
      expect(() => readTls(env, recordingLog())).toThrow(fault);
    }
    await expect(connect({ tls: text(local.key) })).rejects.toThrow(/must be true, false or \{[^-]*$/);
  });

  onOneSet.concurrent("PEM is taken as people save and paste it", async (context) => {
    const { ca, local } = made;
    const both = saved(
      "both.pem",
      `\uFEFFBag Attributes\n${text(local.key)}${text(local.cert)}`.replaceAll("\n", "\r\n"),
    );
    const port = await startPort(context, serving({ cert: both, key: both }));
    const pem = text(ca.cert);
    const forms = [pem, Buffer.from(pem), pem.replaceAll("\n", "\\n"), pem.replace(/^/gm, "  ")];
    for (const form of [...forms, saved("wide.crt", Buffer.from(`\uFEFF${pem}`, "utf16le"))]) {
      expect(await askOnce(port, { ca: form })).toBe("answered");
    }
    expect(readTlsSettings({ REACH_TLS_CA: ca.cert, REACH_TLS: " OFF\r" }).client()).toBeUndefined();
  });

  onOneSet.concurrent("renewed files are taken up by a port and by a client, once they fit", async (context) => {
    const { ca, otherCa, local, stranger } = made;
    const files = { cert: saved("live.crt", text(local.cert)), key: saved("live.key", text(local.key)) };
    const trusted = saved("trusted.crt", text(otherCa.cert));
    const port = await startPort(context, serving(files));
    const channel = new Channel("the service", port.address, { tls: clientTlsOf({ ca: trusted }) });
    context.onTestFinished(() => channel.close());
    expect(await ask(channel)).toMatch(/not trusted/);
    copyFileSync(ca.cert, trusted);

    copyFileSync(stranger.cert, files.cert);
    await context.expect.poll(() => port.warnings.join()).toMatch(/last good certificate stays in use.*is not the key/);
    await context.expect.poll(() => ask(channel)).toBe("answered");
    copyFileSync(stranger.key, files.key);
    await context.expect.poll(() => askOnce(port, { ca: otherCa.cert })).toBe("answered");
    expect(await ask(channel)).toBe("answered");
  });

  onOneSet.concurrent("only authentication with no TLS, beyond loopback, draws the warning", () => {
    const warns = (host, authenticates, env) => {
      const log = recordingLog();
      warnIfInTheClear({ host, port: 0 }, authenticates, readTls(env, log).server, log);
      return log.warnings.length;
    };
    const cases = [warns("0.0.0.0", true, {}), warns("::1", true, {}), warns("0.0.0.0", true, serving(made.local))];
    expect(cases).toEqual([1, 0, 0]);
  });

  test.concurrent("a whole mesh with mutual TLS runs a workflow, and the doctor says so", async (context) => {
    const { ca, local, named, client } = made;
    const common = { REACH_ADMIN_TOKEN: adminToken, REACH_TLS_CLIENT_CA: ca.cert, REACH_LOG_LEVEL: "silent" };
    const tls = { ca: ca.cert, ...client };
    const apart = !isEmbedded;
    let url: string;
    if (apart) {
      const mesh = await startTestMesh({ env: { ...common, ...serving(local), REACH_TLS_CA: ca.cert } });
      context.onTestFinished(() => mesh.close());
      [url] = mesh.urls;
    } else {
      // Its orchestrator calls 127.0.0.1, which the certificate does not name, and is told of no authority.
      const mesh = await startEmbedded({ listen, env: { ...common, ...serving(named) } });
      context.onTestFinished(() => mesh.stop());
      url = mesh.address;
      tls.serverName = "eu.mesh.test";
    }
    const admin = await connect({ url, token: adminToken, tls });
    context.onTestFinished(() => admin.close());
    await admin.config.apply([
      { name: "a.yaml", text: "kind: Workflow\nname: one\nsteps:\n  only: { value: 1 }\noutput: done\n" },
    ]);
    const { id } = await admin.context.write({ content: "goal" });
    expect(await admin.call("one", null, { context: id })).toBe("done");
    const findings = (await admin.doctor()).filter(({ check }) => ["tls", "authentication"].includes(check));
    const ofPort = ["authentication is on", "mutual TLS is on"];
    expect(findings.map(({ message }) => message.split(",")[0])).toEqual(
      apart ? [ofPort, ofPort, ofPort].flat() : ofPort,
    );

    const env = {
      ...common,
      ...serving(local),
      REACH_URL: url,
      REACH_TLS_CA: ca.cert,
      REACH_TLS_SERVER_NAME: tls.serverName,
    };
    const gateway = await startService("gateway", { listen, env });
    context.onTestFinished(() => gateway.stop());
    const status = (pair) =>
      new Promise((resolve) => {
        const options = {
          ca: text(ca.cert),
          ...(pair && { cert: text(pair.cert), key: text(pair.key) }),
          agent: false,
        };
        get(`${gateway.gatewayUrl}/readyz`, options, (reply) => resolve(reply.resume().statusCode)).on("error", () =>
          resolve("refused"),
        );
      });
    expect([await status(client), await status()]).toEqual([200, "refused"]);
  });
}

// What the tests of actions share: one mesh, and for each a namespace and HTTP servers on loopback.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { connect } from "agent-reach";
import { afterAll, beforeAll, type TestContext, vi } from "vitest";
import { makeCertificate } from "../support/certificates.ts";
import { startTestMesh } from "../support/mesh.ts";

type Context = Pick<TestContext, "onTestFinished">;

export const modulesDir = fileURLToPath(new URL("modules", import.meta.url));

/** An expression as a file writes it. */
export const $ = (expression: string) => `\${{ ${expression} }}`;

/** Unlike `expect.poll`, it belongs to no test, so tests that use it can run concurrently. */
export const until = <T>(condition: () => T | Promise<T>) => vi.waitUntil(condition, { timeout: 60_000, interval: 25 });

/** A document is an action unless it says otherwise. */
export const fileOf = (documents: object[]) => [
  { name: "actions.yaml", text: documents.map((each) => JSON.stringify({ kind: "Action", ...each })).join("\n---\n") },
];

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** Not `tempFolder`, which cannot tell concurrent tests apart. */
export async function folderOf({ onTestFinished }: Context) {
  const folder = await mkdtemp(join(tmpdir(), "reach-test-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** A private authority's file, and what makes a target's certificate from it for these names. */
export async function makeAuthority(context: Context) {
  const folder = await folderOf(context);
  const authority = await makeCertificate(folder, "authority");
  async function certify(name: string, altNames: string) {
    const { cert, key } = await makeCertificate(folder, name, authority, altNames);
    return { cert: readFileSync(cert), key: readFileSync(key) };
  }
  return { file: authority.cert, certify };
}

/** A server that ends with the test. What `answer` gives is sent as JSON; with `undefined` the reply is left to it. */
export async function startTarget(
  { onTestFinished }: Context,
  answer: (request: Received, response: ServerResponse) => unknown,
  tls?: { cert: Buffer; key: Buffer },
) {
  const requests: Received[] = [];
  const server = tls ? createSecureServer(tls) : createServer();
  // After a stall it would close a connection on which a request has already come.
  server.keepAliveTimeout = 0;
  server.on("request", async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: `${await buffer(incoming).catch(() => "")}` };
    requests.push(request);
    const reply = await answer(request, response);
    if (reply === undefined || reply === response) return;
    response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}

/** A mesh of two routers for the tests of the enclosing suite. */
export function useActions(limits = {}, settings = {}) {
  let mesh: Awaited<ReturnType<typeof startTestMesh>>;
  const env: Record<string, string> = {
    REACH_ENVIRONMENT: "test",
    REACH_MIDDLEWARE_DIR: modulesDir,
    ...settings,
  };
  beforeAll(async () => {
    mesh = await startTestMesh({ routers: 2, limits: { backoffMs: 10, reconnectGraceMs: 500, ...limits }, env });
  });
  afterAll(() => mesh?.close());

  return {
    get mesh() {
      return mesh;
    },
    /** A namespace of one test's own, with these documents applied. */
    async namespace({ onTestFinished }: Context, ...documents: object[]) {
      const name = `n${randomBytes(6).toString("hex")}`;
      async function joinAs(options = {}, open = connect) {
        const connection = await open({ url: mesh.urls, namespace: name, identity: "tester", ...options });
        onTestFinished(() => connection.close({ timeoutMs: 0 }));
        return connection;
      }
      const caller = await joinAs();
      // Or the bridge would stay, and go on checking the ports of targets that are gone.
      onTestFinished(async () => void (await caller.config.apply([], { prune: true })));
      const apply = (...others: object[]) => caller.config.apply(fileOf(others));
      if (documents.length > 0) await apply(...documents);
      return { name, caller, join: joinAs, apply };
    },
  };
}

export type Scene = ReturnType<typeof useActions>;

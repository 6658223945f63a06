import { randomBytes } from "node:crypto";
import type { Limits } from "@agent-reach/protocol";
import { type CreateTokenOptions, connect } from "agent-reach";
import { afterAll, beforeAll, type TestContext } from "vitest";
import { startService } from "../../packages/mesh/src/cluster.ts";
import { startTestMesh } from "../support/mesh.ts";

interface Options {
  /** Turns authentication on. */
  auth?: boolean;
  routers?: number;
  limits?: Partial<Limits>;
  env?: Record<string, string>;
}

type Test = Pick<TestContext, "onTestFinished">;

/** A mesh and its gateway, for the tests of the enclosing suite. */
export function useGateway({ auth = false, routers = 1, ...options }: Options = {}) {
  const adminToken = auth ? randomBytes(24).toString("base64url") : undefined;
  const env = { ...(adminToken && { REACH_ADMIN_TOKEN: adminToken }), ...options.env };
  const limits = { backoffMs: 10, ...options.limits };
  let mesh: Awaited<ReturnType<typeof startTestMesh>>;
  beforeAll(async () => {
    mesh = await startTestMesh({ routers, limits, env });
  });
  afterAll(() => mesh.close());

  /** A client of the gateway that sends these headers. `fetch` takes a path or a URL. */
  function clientWith(headers: Record<string, string>) {
    return {
      headers,
      fetch: (path: string | URL, init: RequestInit = {}) =>
        fetch(new URL(path, mesh.gatewayUrl), {
          ...init,
          headers: { ...headers, ...Object.fromEntries(new Headers(init.headers)) },
        }),
    };
  }

  return {
    adminToken,
    get mesh() {
      return mesh;
    },
    /** Of the gateway, with no slash at its end. */
    get url() {
      return mesh.gatewayUrl;
    },

    /** Another gateway of the same mesh, on its last router. It stops when the test ends. */
    async replica({ onTestFinished }: Test, own: Pick<Options, "env" | "limits"> = {}) {
      const { gatewayUrl, stop } = await startService("gateway", {
        listen: { host: "127.0.0.1", port: 0 },
        env: { REACH_LOG_LEVEL: "silent", ...env, REACH_URL: mesh.urls.at(-1), ...own.env },
        limits: { ...limits, ...own.limits },
      });
      onTestFinished(stop);
      return { url: gatewayUrl, stop };
    },

    /** A namespace of one test's own, with a connection and a client that may do everything in it. */
    async namespace({ onTestFinished }: Test) {
      const name = `n${randomBytes(6).toString("hex")}`;
      const admin = await connect({ url: mesh.urls[0], token: adminToken, namespace: name });
      onTestFinished(() => admin.close({ timeoutMs: 0 }));
      return {
        name,
        admin,
        ...clientWith({ "reach-namespace": name, ...(adminToken && { authorization: `Bearer ${adminToken}` }) }),
        /** A client with a new token of these rights, where authentication is on. */
        async as(identity: string, rights: CreateTokenOptions = {}) {
          const issued = await admin.tokens.create(identity, rights);
          return { issued, ...clientWith({ authorization: `Bearer ${issued.token}` }) };
        },
      };
    },
  };
}

export type Scene = ReturnType<typeof useGateway>;

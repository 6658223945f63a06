import { randomBytes } from "node:crypto";
import { type CreateTokenOptions, connect } from "agent-reach";
import { afterAll, beforeAll, type TestContext, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";

export const adminToken = randomBytes(24).toString("base64url");

export const isEmbedded = process.env.REACH_TEST_DRIVERS !== "cluster";
/** For what is the same code on any drivers. */
export const onOneSet = test.runIf(isEmbedded);

/** A mesh of two routers with authentication on, for the tests of the enclosing suite. */
export function useSecureMesh(limits = {}) {
  let mesh: Awaited<ReturnType<typeof startTestMesh>>;
  beforeAll(async () => {
    mesh = await startTestMesh({
      routers: 2,
      limits: { backoffMs: 10, ...limits },
      env: { REACH_ADMIN_TOKEN: adminToken },
    });
  });
  afterAll(() => mesh.close());

  return {
    get mesh() {
      return mesh;
    },
    /** A namespace of one test's own. Its connections close when the test ends. */
    async namespace({ onTestFinished }: Pick<TestContext, "onTestFinished">) {
      const name = `n${randomBytes(6).toString("hex")}`;
      async function open(options, router = 0) {
        const connection = await connect({ url: mesh.urls[router], ...options });
        onTestFinished(() => connection.close({ timeoutMs: 0 }));
        return connection;
      }
      const admin = await open({ token: adminToken, namespace: name });
      return {
        name,
        admin,
        open,
        /** A connection with a new token of these rights. */
        async as(identity: string, rights: CreateTokenOptions = {}, router = 0) {
          const issued = await admin.tokens.create(identity, rights);
          return Object.assign(await open({ token: issued.token }, router), { issued });
        },
      };
    },
  };
}

export type Scene = ReturnType<typeof useSecureMesh>;

import { defaultLimits } from "@agent-reach/protocol";
import { createLog, localPeer } from "@agent-reach/service-kit";
import { afterAll, beforeAll, describe } from "vitest";
import { contextSuite } from "./context/context.suite.ts";
import { startContextHub } from "./context-hub.ts";
import { historySuite } from "./history/history.suite.ts";

/** `open` gives a database with no tables. */
export function contextHubSuite(open) {
  const replicas = [];
  const hub = {
    async startReplica() {
      replicas.push(await startContextHub({ sql: hub.sql, limits: defaultLimits, log: createLog("warn") }));
    },
  };
  beforeAll(async () => {
    hub.sql = await open();
    await hub.startReplica();
    hub.peer = localPeer(replicas[0].routes);
    hub.db = await hub.sql.migrate("test", []);
  });
  afterAll(async () => {
    await Promise.all(replicas.map((replica) => replica.stop()));
    await hub.sql?.close();
  });

  describe("context", () => contextSuite(hub));
  describe("history", () => historySuite(hub));
}

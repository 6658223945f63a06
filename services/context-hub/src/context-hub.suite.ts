import { defaultLimits } from "@agent-reach/protocol";
import { createLog, localPeer } from "@agent-reach/service-kit";
import { afterAll, beforeAll, describe } from "vitest";
import { assemblySuite } from "./assembly/assembly.suite.ts";
import { auditSuite } from "./audit/audit.suite.ts";
import { blobsSuite } from "./blobs/blobs.suite.ts";
import { boardSuite } from "./board/board.suite.ts";
import { cleanUpSuite } from "./clean-up/clean-up.suite.ts";
import { startContextHub } from "./context-hub.ts";
import { entriesSuite } from "./entries/entries.suite.ts";
import { historySuite } from "./history/history.suite.ts";
import { searchSuite } from "./search/search.suite.ts";
import { totalsSuite } from "./totals/totals.suite.ts";
import { transferSuite } from "./transfer/transfer.suite.ts";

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

  describe("entries", () => entriesSuite(hub));
  searchSuite(hub);
  assemblySuite(hub);
  blobsSuite(hub);
  boardSuite(hub);
  transferSuite(hub);
  cleanUpSuite(hub);
  describe("history", () => historySuite(hub));
  describe("audit", () => auditSuite(hub));
  describe("totals", () => totalsSuite(hub));
}

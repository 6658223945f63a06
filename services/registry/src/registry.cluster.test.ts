import { randomBytes } from "node:crypto";
import { defaultLimits } from "@agent-reach/protocol";
import { openPostgres } from "@agent-reach/sql";
import { openRedisStore } from "@agent-reach/store";
import { registrySuite } from "./registry.suite.ts";

const at = (url) => ({ url, mesh: `test_${randomBytes(6).toString("hex")}`, limits: defaultLimits, warn() {} });

registrySuite({
  openStore: () => openRedisStore(at(process.env.REACH_TEST_REDIS_URL)),
  openSql: () => openPostgres(at(process.env.REACH_TEST_POSTGRES_URL)),
});

import { randomBytes } from "node:crypto";
import { defaultLimits } from "@agent-reach/protocol";
import { openRedisStore } from "./redis-store.ts";
import { storeSuite } from "./store.suite.ts";

const mesh = `test_${randomBytes(6).toString("hex")}`;

storeSuite(() => openRedisStore({ url: process.env.REACH_TEST_REDIS_URL, mesh, limits: defaultLimits, warn() {} }));

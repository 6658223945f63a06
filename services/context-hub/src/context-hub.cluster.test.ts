import { randomBytes } from "node:crypto";
import { defaultLimits } from "@agent-reach/protocol";
import { openPostgres } from "@agent-reach/sql";
import { contextHubSuite } from "./context-hub.suite.ts";

const mesh = `test_${randomBytes(8).toString("hex")}`;
const url = process.env.REACH_TEST_POSTGRES_URL;

contextHubSuite(() => openPostgres({ url, mesh, limits: defaultLimits, warn: console.warn }));

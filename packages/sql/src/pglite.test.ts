import { defaultLimits } from "@agent-reach/protocol";
import { describe } from "vitest";
import { openPglite } from "./pglite.ts";
import { sqlSuite } from "./sql.suite.ts";

describe("the contract", () => sqlSuite(() => openPglite({ limits: defaultLimits })));

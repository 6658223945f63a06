import { defaultLimits } from "@agent-reach/protocol";
import { openPglite } from "@agent-reach/sql";
import { openMemoryStore } from "@agent-reach/store";
import { registrySuite } from "./registry.suite.ts";

registrySuite({ openStore: () => openMemoryStore(), openSql: () => openPglite({ limits: defaultLimits }) });

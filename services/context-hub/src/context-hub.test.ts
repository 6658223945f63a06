import { defaultLimits } from "@agent-reach/protocol";
import { openPglite } from "@agent-reach/sql";
import { contextHubSuite } from "./context-hub.suite.ts";

contextHubSuite(() => openPglite({ limits: defaultLimits }));

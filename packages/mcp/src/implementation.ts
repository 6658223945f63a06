import manifest from "../../../package.json" with { type: "json" };

/** What the other side is told of us, as a server and as a client. */
export const implementation = { name: "agent-reach", title: "Agent-Reach", version: manifest.version };

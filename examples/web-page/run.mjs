// `npm run demo:web`: an agent's words appear on a web page as it says them. The page never holds a token.
import { randomBytes } from "node:crypto";
import { startMesh } from "agent-reach/testing";
import { listen, serveSite } from "./site.mjs";
import { storyteller } from "./storyteller.mjs";

const { server, origin } = await listen();
const mesh = await startMesh({
  env: { REACH_ADMIN_TOKEN: randomBytes(32).toString("hex"), REACH_ALLOWED_ORIGINS: origin },
});
const admin = await mesh.connect();
await admin.serve({ ...storyteller, drainOnSigterm: false });
const { token } = await admin.tokens.create("site", { call: ["story.tell"] });
serveSite(server, { origin, gatewayUrl: mesh.gatewayUrl, token });
console.log(`Open ${origin} and ask for a story. Ctrl-C stops it.`);

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => {
    server.close().closeAllConnections();
    void mesh.close();
  });
}

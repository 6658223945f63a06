// The worker's process: `node worker.mjs SYSTEM URL LOAD`.
import { bullmq, fleet, mesh } from "./contenders.mjs";

const [system, url, load] = process.argv.slice(2);
// An orderly exit is what writes a profile.
process.on("SIGTERM", () => process.exit());
await { bullmq, fleet, mesh }[system][load].serve(url);
console.log("ready");

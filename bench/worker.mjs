// The worker's process: `node worker.mjs SYSTEM URL`.
import { bullmq, fleet, mesh } from "./contenders.mjs";

const [system, url] = process.argv.slice(2);
// An orderly exit is what writes a profile.
process.on("SIGTERM", () => process.exit());
await { bullmq, fleet, mesh }[system].serve(url);
console.log("ready");

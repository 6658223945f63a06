// The caller's process: `node caller.mjs SYSTEM URL`. It answers each message from its parent with a timed load.
import { randomBytes } from "node:crypto";
import { bullmq, fleet, mesh } from "./contenders.mjs";
import { percentile } from "./statistics.mjs";

const PAYLOAD_BYTES = 256;
// Every `n` has the same number of digits, so every input has the same size.
let next = 1_000_000_000;
const text = randomBytes(PAYLOAD_BYTES)
  .toString("hex")
  .slice(0, PAYLOAD_BYTES - JSON.stringify({ n: next, text: "" }).length);

const [system, url] = process.argv.slice(2);
const call = await { bullmq, fleet, mesh }[system].caller(url);

async function load({ inFlight, seconds }) {
  const latencies = [];
  const started = performance.now();
  async function callInTurn() {
    do {
      const n = next++;
      const sent = performance.now();
      const output = await call({ n, text });
      latencies.push(performance.now() - sent);
      if (output.n !== -n || output.text !== text) throw new Error(`call ${n} gave ${JSON.stringify(output)}`);
    } while (performance.now() - started < seconds * 1000);
  }
  await Promise.all(Array.from({ length: inFlight }, callInTurn));
  const elapsedMs = performance.now() - started;
  return { calls: latencies.length, elapsedMs, medianMs: percentile(latencies, 50), p99Ms: percentile(latencies, 99) };
}

// An orderly exit is what writes a profile.
process.on("SIGTERM", () => process.exit());
process.on("message", async (request) => process.send(await load(request)));
console.log("ready");

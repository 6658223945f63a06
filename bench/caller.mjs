// The caller's process: `node caller.mjs SYSTEM URL LOAD`. It answers each message from its parent with a timed load.
import { randomBytes } from "node:crypto";
import { bullmq, deltaEveryMs, fleet, mesh, monotonicMs, streams } from "./contenders.mjs";
import { percentile } from "./statistics.mjs";

const PAYLOAD_BYTES = 256;
// Every `n` has the same number of digits, so every input has the same size.
let next = 1_000_000_000;
const text = randomBytes(PAYLOAD_BYTES)
  .toString("hex")
  .slice(0, PAYLOAD_BYTES - JSON.stringify({ n: next, text: "" }).length);
/** For all the streams to begin, before any has a delta. */
const STREAMS_START_MS = 3000;
/** All the streams end together, which is a load of another kind, so their last deltas are not measured. */
const STREAMS_END_DELTAS = 5;

const [system, url, load] = process.argv.slice(2);
const send = await { bullmq, fleet, mesh }[system][load].caller(url);

function check(n, output) {
  if (output.n !== -n || output.text !== text) throw new Error(`task ${n} gave ${JSON.stringify(output)}`);
}

const spreadOf = (latencies) => ({ medianMs: percentile(latencies, 50), p99Ms: percentile(latencies, 99) });

const loads = {
  async calls({ inFlight, seconds }) {
    const latencies = [];
    const started = performance.now();
    async function callInTurn() {
      do {
        const n = next++;
        const sent = performance.now();
        const output = await send({ n, text });
        latencies.push(performance.now() - sent);
        check(n, output);
      } while (performance.now() - started < seconds * 1000);
    }
    await Promise.all(Array.from({ length: inFlight }, callInTurn));
    const elapsedMs = performance.now() - started;
    return { calls: latencies.length, elapsedMs, ...spreadOf(latencies) };
  },

  async bulk({ tasks }) {
    const inputs = Array.from({ length: tasks }, () => ({ n: next++, text }));
    const started = performance.now();
    const outputs = await send(inputs);
    const elapsedMs = performance.now() - started;
    for (const [at, { n }] of inputs.entries()) check(n, outputs[at]);
    return { calls: tasks, elapsedMs };
  },

  async streams({ seconds, warmUp }) {
    const [unmeasured, measured] = [warmUp, warmUp + seconds].map((length) =>
      Math.ceil((length * 1000) / deltaEveryMs),
    );
    const count = measured + STREAMS_END_DELTAS;
    const begin = monotonicMs() + STREAMS_START_MS;
    const latencies = [];
    async function listen(_, index) {
      let expected = 0;
      await send({ firstAt: begin + (index * deltaEveryMs) / streams, count }, ({ n, at }) => {
        if (n !== expected++) throw new Error(`delta ${n} came in place of ${expected - 1}`);
        if (n >= unmeasured && n < measured) latencies.push(monotonicMs() - at);
      });
      if (expected !== count) throw new Error(`a stream ended after ${expected} of its ${count} deltas`);
    }
    await Promise.all(Array.from({ length: streams }, listen));
    return { calls: streams, deltas: streams * count, elapsedMs: monotonicMs() - begin, ...spreadOf(latencies) };
  },
};

// An orderly exit is what writes a profile.
process.on("SIGTERM", () => process.exit());
process.on("message", async (request) => process.send(await loads[load](request)));
console.log("ready");

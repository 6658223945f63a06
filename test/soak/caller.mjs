// The soak's caller. For each line of its stdin it runs that many tasks, and says how many came out right.
import { createInterface } from "node:readline";
import { connect } from "agent-reach";

const lanes = 2000;
const mesh = await connect();
// A cut link can cost an attempt.
const options = { maxAttempts: 100 };

async function lastOutputOf(events) {
  let output;
  for await (const { data } of events) output = data.output;
  return output;
}

/** Of each hundred tasks, one goes each of these ways, and the others are plain calls. */
const ways = [
  (n) => lastOutputOf(mesh.stream("talk", n, options)),
  (n) => mesh.call("stumble", n, options),
  (n) => mesh.call("delegate", n, options),
  (n) => mesh.call("echo", n, { ...options, delayMs: 10, totalTimeoutMs: 3_600_000 }),
  (n) => mesh.call("echo", n, { ...options, orderingKey: `key ${n}` }),
  (n) => mesh.call("echo", n, { ...options, idempotencyKey: `key ${n}`, priority: "high" }),
  (n) => mesh.call("echo", n, { ...options, signal: new AbortController().signal, labels: { n: `${n}` } }),
  async (n) => (await mesh.submit("echo", n, options)).result(),
  (n) => mesh.broadcast(n).then(() => mesh.call("echo", n, options)),
];
const plainCall = (n) => mesh.call("echo", n, options);

let [next, right] = [0, 0];
async function runLane(until) {
  while (next < until) {
    const n = next++;
    const output = await (ways[n % 100] ?? plainCall)(n).catch((error) => error);
    if (output === n) right++;
    else console.error(`task ${n} gave ${output}`);
  }
}

console.log("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const until = next + Number(line);
  await Promise.all(Array.from({ length: lanes }, () => runLane(until)));
  console.log(`ran ${next}, right ${right}`);
}

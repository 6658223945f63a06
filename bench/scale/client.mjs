// A process of agents or of callers. Each message from its parent names a command, and is answered with its result.
import assert from "node:assert/strict";
import { connect } from "agent-reach";
import { echo, inFlight } from "../contenders.mjs";

const connectingAtOnce = 25;
const text = "x".repeat(230);
// Every `n` has the same number of digits, so every input has 256 bytes.
let next = 1_000_000_000;
const newInput = () => ({ n: next++, text });

const lanes = (length, work) => Promise.all(Array.from({ length }, work));
const capabilityNames = (length = 1) => Array.from({ length }, (_, n) => (n === 0 ? echo : `${echo}-${n}`));

let caller;
let turn = 0;
let started = 0;
let allowed = Number.POSITIVE_INFINITY;
const waiting = [];
let onStart = () => {};
let handles = [];

/** It holds its task until that is among the first `allowed` to have started. */
async function handle(input, instance, { attempt }) {
  const place = ++started;
  onStart();
  while (place > allowed) await new Promise((resolve) => waiting.push(resolve));
  return { n: -input.n, text: input.text, ...(input.signed && { instance, attempt }) };
}

/** A first connection is given only seconds, which a busy machine can miss. */
async function connectPatiently(url, tries = 5) {
  try {
    return await connect({ url });
  } catch (error) {
    if (error.reason !== "UNAVAILABLE" || tries === 1) throw error;
    return connectPatiently(url, tries - 1);
  }
}

async function submitAll(items) {
  const submitted = await caller.submitMany(items);
  const refusal = submitted.find((one) => one instanceof Error);
  if (refusal) throw refusal;
  return submitted;
}

const commands = {
  /** Each instance has connections of its own, as one in a process of its own would. */
  async serve({ url, instances = 1, concurrency = inFlight, capabilities, tags, held = false }) {
    if (held) allowed = 0;
    let count = 0;
    await lanes(connectingAtOnce, async () => {
      while (count < instances) {
        const instance = `${process.pid}-${count++}`;
        const handler = (input, task) => handle(input, instance, task);
        const mesh = await connectPatiently(url);
        await mesh.serve({
          name: "bench",
          concurrency,
          tags,
          capabilities: Object.fromEntries(capabilityNames(capabilities).map((name) => [name, handler])),
          drainOnSigterm: false,
          onError() {},
        });
      }
    });
  },

  /** Lets so many more handlers finish. */
  allow({ count }) {
    allowed += count;
    for (const wake of waiting.splice(0)) wake();
  },

  untilStarted: ({ count }) =>
    new Promise((resolve) => {
      onStart = () => started >= count && resolve();
      onStart();
    }),

  /** One instance comes and goes, so many times. */
  async churn({ url, count }) {
    const mesh = await connectPatiently(url);
    for (let done = 0; done < count; done++) {
      await (await mesh.serve({ name: "bench", capabilities: { "bench.passing": () => null } })).close();
    }
    await mesh.close();
  },

  async connect({ url }) {
    caller = await connectPatiently(url);
  },

  /** Gives how many calls it made. They go to the capabilities in turn. */
  async call({ seconds, capabilities }) {
    const names = capabilityNames(capabilities);
    const [first, until] = [turn, performance.now() + seconds * 1000];
    await lanes(inFlight, async () => {
      do {
        const input = newInput();
        assert.equal((await caller.call(names[turn++ % names.length], input)).n, -input.n);
      } while (performance.now() < until);
    });
    return turn - first;
  },

  /** Gives the last task's id, and the size of its input. */
  async submit({ count, options }) {
    let last;
    for (let left = count; left > 0; left -= inFlight) {
      const itemOf = () => ({ capability: echo, input: newInput(), ...options });
      last = (await submitAll(Array.from({ length: Math.min(left, inFlight) }, itemOf))).at(-1);
    }
    return { id: last.id, inputBytes: JSON.stringify(newInput()).length };
  },

  /** Submits `depth` tasks on each of the keys at once, and waits for them all. */
  async order({ keys, depth }) {
    const itemOf = (_, n) => ({ capability: echo, input: newInput(), orderingKey: `key-${n % keys}` });
    const submitted = await submitAll(Array.from({ length: keys * depth }, itemOf));
    await Promise.all(submitted.map((one) => one.result()));
  },

  /** The outputs of these name their instance and their attempt. */
  async submitSigned({ count }) {
    const itemOf = () => ({ capability: echo, input: { ...newInput(), signed: true } });
    handles = await submitAll(Array.from({ length: count }, itemOf));
  },

  outputs: () => Promise.all(handles.map((one) => one.result().catch(() => ({})))),
};

// An orderly exit is what writes a profile.
process.on("SIGTERM", () => process.exit());
process.on("message", async ({ command, ...options }) => process.send({ result: await commands[command](options) }));
console.log("ready");

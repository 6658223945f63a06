// What a worker and a caller are, for each system. Each imports only its own library.
import { setTimeout as sleep } from "node:timers/promises";

export const inFlight = 256;
export const echo = "bench.echo";
export const talk = "bench.talk";
export const streams = 1000;
export const deltaEveryMs = 100;

/** Does as little as possible, but changes the payload, so that an output proves that the worker ran. */
const work = ({ n, text }) => ({ n: -n, text });

/** One clock for all the machine's processes. */
export const monotonicMs = () => Number(process.hrtime.bigint()) / 1e6;

/** A delta that is late makes no later one late, so a slow system is not given less to do. */
async function emitEach({ firstAt, count }, emit) {
  for (let n = 0; n < count; n++) {
    await sleep(Math.max(0, firstAt + n * deltaEveryMs - monotonicMs()));
    emit({ n, at: monotonicMs(), text: " the next few words" });
  }
}

const connect = async (url) => (await import("agent-reach")).connect({ url });

/** Each system has, for each load, what its worker does and what gives its caller the function to time. */
export const mesh = {
  calls: {
    async serve(url) {
      const capabilities = { [echo]: async (input) => work(input) };
      await (await connect(url)).serve({ name: "bench", concurrency: inFlight, capabilities });
    },
    async caller(url) {
      const client = await connect(url);
      return (input) => client.call(echo, input);
    },
  },
  bulk: {
    serve: (url) => mesh.calls.serve(url),
    async caller(url) {
      const client = await connect(url);
      return async (inputs) => {
        const handles = await client.submitMany(inputs.map((input) => ({ capability: echo, input })));
        return Promise.all(handles.map((handle) => handle.result()));
      };
    },
  },
  streams: {
    async serve(url) {
      const capabilities = { [talk]: (input, task) => emitEach(input, task.emit) };
      await (await connect(url)).serve({ name: "bench", concurrency: streams, capabilities });
    },
    async caller(url) {
      const client = await connect(url);
      return async (input, hear) => {
        for await (const { type, data } of client.stream(talk, input)) if (type === "delta") hear(data);
      };
    },
  },
};

const fleetSize = 4;

/** As many slots, among several versions of an agent, so that a strategy has a choice to make. */
export const fleet = {
  calls: {
    ...mesh.calls,
    async serve(url) {
      const client = await connect(url);
      for (let minor = 0; minor < fleetSize; minor++) {
        await client.serve({
          name: "bench",
          version: `1.${minor}.0`,
          concurrency: inFlight / fleetSize,
          capabilities: { [echo]: { version: "1.0.0", handler: async (input) => work(input) } },
        });
      }
    },
  },
};

// ioredis's `enableAutoPipelining` stays off, because BullMQ is slower with it.
function connectionOf(url) {
  const { hostname, port } = new URL(url);
  return { host: hostname, port: Number(port) };
}

async function startWorker(url, processor, options) {
  const { Worker } = await import("bullmq");
  await new Worker(echo, processor, { connection: connectionOf(url), ...options }).waitUntilReady();
}

async function openQueue(url, options) {
  const { Queue, QueueEvents } = await import("bullmq");
  const queue = new Queue(echo, { connection: connectionOf(url), ...options });
  const events = new QueueEvents(echo, { connection: connectionOf(url), lastEventId: "0" });
  // Each waiting job listens for the queue's closing.
  queue.setMaxListeners(0);
  await Promise.all([queue.waitUntilReady(), events.waitUntilReady()]);
  return { queue, events };
}

/** As BullMQ's guide advises, so that the worker starts on one chunk while the next is sent. */
const bulkChunk = 1000;
/** A caller that reads results from the events must lose none to trimming. */
const longEventLog = { streams: { events: { maxLen: 1_000_000 } } };

export const bullmq = {
  calls: {
    // Removed at once, a job could be gone before `waitUntilFinished` first looks, which fails the wait.
    serve: (url) =>
      startWorker(url, async (job) => work(job.data), { concurrency: inFlight, removeOnComplete: { count: 10_000 } }),
    async caller(url) {
      const { queue, events } = await openQueue(url);
      return async (input) => (await queue.add(echo, input)).waitUntilFinished(events);
    },
  },
  bulk: {
    serve: (url) =>
      startWorker(url, async (job) => work(job.data), { concurrency: inFlight, removeOnComplete: { count: 0 } }),
    async caller(url) {
      const { queue, events } = await openQueue(url, longEventLog);
      return async (inputs) => {
        const outputs = new Map();
        const ended = new Promise((resolve) => {
          events.removeAllListeners("completed").on("completed", ({ jobId, returnvalue }) => {
            if (outputs.set(jobId, returnvalue).size === inputs.length) resolve();
          });
        });
        const ids = [];
        for (let from = 0; from < inputs.length; from += bulkChunk) {
          const jobs = await queue.addBulk(inputs.slice(from, from + bulkChunk).map((data) => ({ name: echo, data })));
          for (const { id } of jobs) ids.push(id);
        }
        await ended;
        return ids.map((id) => outputs.get(id));
      };
    },
  },
  streams: {
    serve: (url) =>
      startWorker(url, (job) => emitEach(job.data, (delta) => job.updateProgress(delta)), {
        concurrency: streams,
        removeOnComplete: { count: 0 },
      }),
    async caller(url) {
      const { queue, events } = await openQueue(url, longEventLog);
      const open = new Map();
      events.on("progress", ({ jobId, data }) => open.get(jobId).hear(data));
      events.on("completed", ({ jobId }) => open.get(jobId).resolve());
      return (input, hear) =>
        new Promise((resolve, reject) => {
          const jobId = `stream-${open.size}`;
          open.set(jobId, { hear, resolve });
          queue.add(talk, input, { jobId }).catch(reject);
        });
    },
  },
};

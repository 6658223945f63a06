// What a worker and a caller are, for each system. Each imports only its own library.

export const inFlight = 256;
export const echo = "bench.echo";

/** Does as little as possible, but changes the payload, so that an output proves that the worker ran. */
const work = ({ n, text }) => ({ n: -n, text });

export const mesh = {
  async serve(url) {
    const { connect } = await import("agent-reach");
    const client = await connect({ url });
    await client.serve({
      name: "bench",
      concurrency: inFlight,
      capabilities: { [echo]: async (input) => work(input) },
    });
  },
  async caller(url) {
    const { connect } = await import("agent-reach");
    const client = await connect({ url });
    return (input) => client.call(echo, input);
  },
};

const fleetSize = 4;

/** As many slots, among several versions of an agent, so that a strategy has a choice to make. */
export const fleet = {
  ...mesh,
  async serve(url) {
    const { connect } = await import("agent-reach");
    const client = await connect({ url });
    for (let minor = 0; minor < fleetSize; minor++) {
      await client.serve({
        name: "bench",
        version: `1.${minor}.0`,
        concurrency: inFlight / fleetSize,
        capabilities: { [echo]: { version: "1.0.0", handler: async (input) => work(input) } },
      });
    }
  },
};

// ioredis's `enableAutoPipelining` stays off, because BullMQ is slower with it.
function connectionOf(url) {
  const { hostname, port } = new URL(url);
  return { host: hostname, port: Number(port) };
}

export const bullmq = {
  async serve(url) {
    const { Worker } = await import("bullmq");
    const worker = new Worker(echo, async (job) => work(job.data), {
      connection: connectionOf(url),
      concurrency: inFlight,
      // Removed at once, a job could be gone before `waitUntilFinished` first looks, which fails the wait.
      removeOnComplete: { count: 10_000 },
    });
    await worker.waitUntilReady();
  },
  async caller(url) {
    const { Queue, QueueEvents } = await import("bullmq");
    const queue = new Queue(echo, { connection: connectionOf(url) });
    const events = new QueueEvents(echo, { connection: connectionOf(url) });
    // Each waiting job listens for the queue's closing.
    queue.setMaxListeners(0);
    await Promise.all([queue.waitUntilReady(), events.waitUntilReady()]);
    return async (input) => (await queue.add(echo, input)).waitUntilFinished(events);
  },
};

// JetStream as its operator sees it.
import { connect, type JetStreamManager } from "nats";

export async function withJetStream<T>(url: string, work: (manager: JetStreamManager) => Promise<T>) {
  const nats = await connect({ servers: url });
  try {
    return await work(await nats.jetstreamManager());
  } finally {
    await nats.close();
  }
}

export const streamsOf = (url: string) => withJetStream(url, ({ streams }) => streams.list().next());

export const consumersOf = (url: string) =>
  withJetStream(url, async ({ streams, consumers }) => {
    const names = await streams.names().next();
    return (await Promise.all(names.map((name) => consumers.list(name).next()))).flat();
  });

// What Redis and JetStream hold.
import { Redis } from "ioredis";
import { connect } from "nats";

/** Every commit leaves a receipt for a minute, so even an idle mesh has some: they count only if they never expire. */
export async function redisContents(url) {
  const redis = new Redis(url);
  try {
    const all = await redis.keys("*");
    const lives = await Promise.all(all.map((key) => redis.ttl(key)));
    const keys = all.filter((key, i) => lives[i] === -1 || !key.includes("#call:"));
    const types = await Promise.all(keys.map((key) => redis.type(key)));
    const counters = { zset: "zcard", hash: "hlen" };
    const sizes = await Promise.all(keys.map((key, i) => (counters[types[i]] ? redis[counters[types[i]]](key) : 0)));
    return { redisKeys: keys.length, redisMembers: sizes.reduce((sum, size) => sum + size, 0) };
  } finally {
    redis.disconnect();
  }
}

export async function streamBytes(url) {
  const nats = await connect({ servers: url });
  try {
    const streams = await (await nats.jetstreamManager()).streams.list().next();
    return streams.reduce((sum, { state }) => sum + state.bytes, 0);
  } finally {
    await nats.close();
  }
}

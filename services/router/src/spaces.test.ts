import { openMemoryBus } from "@agent-reach/bus";
import { defaultLimits, ReachError } from "@agent-reach/protocol";
import { createLog } from "@agent-reach/service-kit";
import { openMemoryStore } from "@agent-reach/store";
import { expect, onTestFinished, test } from "vitest";
import { keys } from "./keys.ts";
import { Spaces } from "./spaces.ts";

const limits = { ...defaultLimits, heartbeatMs: 20, requestTimeoutMs: 20 };
const refuse = () => {
  throw new ReachError("UNAVAILABLE", "it is not running");
};
const away = { unary: async () => refuse(), stream: refuse };

test("a namespace is kept for a stream or for stored work, which other replicas then share, and else let go", async () => {
  const [store, bus] = [await openMemoryStore({}), await openMemoryBus({ limits })];
  const start = (replica) => {
    const spaces = new Spaces({ store, bus, registry: away, hub: away, limits, log: createLog("silent") }, replica);
    onTestFinished(() => spaces.stop());
    return spaces;
  };
  onTestFinished(() => Promise.all([store.close(), bus.close()]));
  const timer = (score) => [{ guards: [], writes: [{ op: "add", index: keys.timers, member: "wake:gone", score }] }];
  await store.commit("timed", timer(store.now() + 3_600_000));

  const first = start("first");
  const stream = new AbortController();
  const streaming = first.keptFor({ principal: { namespace: "streaming" }, signal: stream.signal });
  const [timed, unused] = [first.of({ namespace: "timed" }), first.of({ namespace: "unused" })];
  const stopped = ({ scope }) => scope.loops.signal.aborted;
  await expect.poll(() => [streaming, timed, unused].map(stopped)).toEqual([false, false, true]);
  stream.abort();
  await expect.poll(() => stopped(streaming)).toBe(true);

  await first.stop();
  await store.commit("timed", timer(0));
  start("second");
  await expect.poll(async () => (await store.read("timed", { sizes: [keys.timers] })).sizes).toEqual([0]);
});

// One call with a large input and a large output, while small calls go through the same router.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { connect } from "agent-reach";
import { startChild, untilReady } from "../../scripts/child.mjs";
import { peakMbOf } from "../memory.mjs";
import { timed } from "./stage.mjs";

const smallInFlight = 4;
/** A small call that takes longer is not flowing. */
const stallMs = 1_000;

/** It first lowers the high-water mark to the present; see proc_pid_clear_refs(5). */
function watchPeak(member) {
  writeFileSync(`/proc/${member.pid}/clear_refs`, "5");
  const before = peakMbOf(member);
  return () => peakMbOf(member) - before;
}

export async function measurePayload({ startMesh, atEnd }, { payloadMib, warmUp }) {
  assert(process.platform === "linux", 'the part "payload" reads memory from /proc; leave it out with --only');
  const { url, members } = await startMesh("payload");
  const start = async (script, ...args) => {
    const path = fileURLToPath(new URL(script, import.meta.url));
    const child = startChild(process.execPath, [path, ...args], { stdio: ["ignore", "pipe", "pipe", "ipc"] });
    atEnd(() => child.stop());
    await untilReady(child, /^ready$/m);
    return child;
  };
  await start("../worker.mjs", "mesh", url);
  await start("large-call.mjs", "agent", url);
  const caller = await start("large-call.mjs", "caller", url, `${payloadMib * 2 ** 20}`);
  const mesh = await connect({ url });
  atEnd(() => mesh.close());
  const call = (input) => mesh.call("bench.echo", input);

  await smallCallsDuring(call, sleep(warmUp * 1000));
  const alone = await smallCallsDuring(call, sleep(warmUp * 1000));
  // Postgres is left out: what it holds is bounded by its own settings, and spread over its backends.
  const growths = members.filter(({ name }) => name !== "postgres").map((member) => [member.name, watchPeak(member)]);
  caller.process.send("go");
  const failure = caller.exited.then(() => assert.fail(`the large call failed:\n${caller.output()}`));
  const answer = Promise.race([once(caller.process, "message"), failure]);
  const beside = await smallCallsDuring(call, answer);
  assert((await answer)[0].intact, "the large call's output was wrong");

  return [
    { name: `a call with ${payloadMib} MiB in and out, ms`, value: beside.ms },
    ...growths.map(([name, growth]) => ({ name: `peak growth of ${name}, MB`, value: growth(), atMost: 100 })),
    { name: "small calls alone, calls/s", value: alone.rate },
    { name: "small calls meanwhile, calls/s", value: beside.rate },
    { name: "slowest small call alone, ms", value: alone.worstMs },
    { name: "slowest small call meanwhile, ms", value: beside.worstMs, atMost: stallMs },
  ];
}

async function smallCallsDuring(call, event) {
  let [over, calls, worstMs] = [false, 0, 0];
  async function callInTurn() {
    while (!over) {
      const n = ++calls;
      const { ms, result } = await timed(() => call({ n, text: "small" }));
      assert.equal(result.n, -n);
      worstMs = Math.max(worstMs, ms);
    }
  }
  const ended = event.finally(() => {
    over = true;
  });
  const { ms } = await timed(() => Promise.all([ended, ...Array.from({ length: smallInFlight }, callInTurn)]));
  return { ms, rate: (1000 * calls) / ms, worstMs };
}

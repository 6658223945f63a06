// What is asked of a caller, and what is made of its answers. `run(request)` has it make one timed load.
import { deltaEveryMs, inFlight, streams } from "./contenders.mjs";

const each = (cpu, count) => Object.fromEntries(Object.entries(cpu).map(([name, time]) => [name, time / count]));
const perSecond = ({ calls, elapsedMs, historyLagMs }) => (calls * 1000) / (elapsedMs + historyLagMs);

export const loads = {
  calls: {
    async measure(run, { seconds, warmUp }) {
      await run({ inFlight, seconds: warmUp });
      const busy = await run({ inFlight, seconds });
      const { medianMs, p99Ms } = await run({ inFlight: 1, seconds: seconds / 2 });
      const { historyLagMs, cpu, calls } = busy;
      return { callsPerSecond: perSecond(busy), historyLagMs, medianMs, p99Ms, cpuMicroseconds: each(cpu, calls) };
    },
    rows: {
      callsPerSecond: `calls/s at ${inFlight} in flight`,
      historyLagMs: "  with a wait for history of, ms",
      medianMs: "median at 1 in flight, ms",
      p99Ms: "p99 at 1 in flight, ms",
      cpuMicroseconds: `CPU a call at ${inFlight} in flight, µs`,
    },
  },
  bulk: {
    async measure(run, { tasks }) {
      await run({ tasks });
      const result = await run({ tasks });
      const { historyLagMs, cpu } = result;
      return { tasksPerSecond: perSecond(result), historyLagMs, cpuMicroseconds: each(cpu, tasks) };
    },
    rows: {
      tasksPerSecond: "tasks/s, submitted at once",
      historyLagMs: "  with a wait for history of, ms",
      cpuMicroseconds: "CPU a task, µs",
    },
  },
  streams: {
    async measure(run, { seconds, warmUp }) {
      const { deltas, elapsedMs, medianMs, p99Ms, cpu } = await run({ seconds, warmUp });
      return { p99Ms, medianMs, deltasPerSecond: (deltas * 1000) / elapsedMs, cpuMicroseconds: each(cpu, deltas) };
    },
    rows: {
      p99Ms: "p99 from emit to the caller, ms",
      medianMs: "median, ms",
      deltasPerSecond: `deltas/s, of ${(streams * 1000) / deltaEveryMs} asked for`,
      cpuMicroseconds: "CPU a delta, µs",
    },
  },
};

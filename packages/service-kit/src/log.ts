import { ReachError } from "@agent-reach/protocol";
import { destination, type Logger, levels, pino } from "pino";

export type Log = Logger;

/** JSON lines on stderr, since stdout is for results. A line about a task carries `taskId` and `traceId`. */
export function createLog(level: string): Log {
  const known = [...Object.keys(levels.values), "silent"];
  if (!known.includes(level)) {
    throw new ReachError("INVALID_ARGUMENT", `the log level "${level}" is not one of ${known.join(", ")}`);
  }
  return pino({ level, formatters: { level: (label) => ({ level: label }) } }, destination({ dest: 2, sync: true }));
}

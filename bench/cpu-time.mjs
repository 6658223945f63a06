import { existsSync, readdirSync, readFileSync } from "node:fs";

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own tick. */
const TICK_MICROSECONDS = 10_000;

function statOf(pid) {
  try {
    // The fields after the command's name, which may hold spaces; see proc_pid_stat(5).
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
    return [{ pid: Number(pid), parent: fields[1], ticks: fields[11] + fields[12] + fields[13] + fields[14] }];
  } catch {
    return []; // It has just ended.
  }
}

/**
 * Microseconds of user and system time so far, by each member's name. A member's children count as its own,
 * living or ended, which takes in Postgres's backends. Empty where there is no /proc.
 */
export function cpuTimes(members) {
  if (!existsSync("/proc/self/stat")) return {};
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap(statOf);
  const ticksOf = ({ pid, ticks }) =>
    all.filter(({ parent }) => parent === pid).reduce((sum, child) => sum + ticksOf(child), ticks);
  return Object.fromEntries(
    members.map(({ name, pid }) => [name, ticksOf(all.find((stat) => stat.pid === pid)) * TICK_MICROSECONDS]),
  );
}

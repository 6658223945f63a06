/** As short as people would say it: `12ms`, `1.5s`, `4m10s`, `3h5m`, `2d1h`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours < 1) return `${minutes}m${seconds % 60}s`;
  return hours < 24 ? `${hours}h${minutes % 60}m` : `${Math.floor(hours / 24)}d${hours % 24}h`;
}

export function formatAge(time: Date, nowMs: number = Date.now()): string {
  const ms = nowMs - time.getTime();
  return ms < 1000 ? "just now" : `${formatDuration(ms - (ms % 1000))} ago`;
}

/** How long something took, or has taken so far. */
export function formatSpan(from: Date, to: Date | undefined): string {
  return formatDuration((to?.getTime() ?? Date.now()) - from.getTime());
}

export function formatMoment(time: Date): string {
  return `${time.toISOString()} (${formatAge(time)})`;
}

/** For a time that lies ahead. `formatAge` takes that for a clock's error. */
export function formatDeadline(time: Date, nowMs: number = Date.now()): string {
  const ms = time.getTime() - nowMs;
  return `${time.toISOString()} (${ms > 0 ? `in ${roughly(ms)}` : formatAge(time, nowMs)})`;
}

function roughly(ms: number): string {
  if (ms < 120_000) return `${Math.ceil(ms / 1000)}s`;
  const minutes = ms / 60_000;
  if (minutes < 120) return `${Math.round(minutes)}m`;
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)}h` : `${Math.round(minutes / (24 * 60))}d`;
}

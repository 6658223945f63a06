// The Retry-After header of an outside system's reply, in seconds or as a date.

/** By their names in lower case. */
type ReplyHeaders = Readonly<Record<string, string>>;

/** A wait also holds the capability's rate limits, so another system's mistake must not stop them for days. */
const maxRetryAfterMs = 60 * 60_000;

/** In milliseconds, however many. Undefined if the header is missing or cannot be read. */
export function askedWaitOf(headers: ReplyHeaders): number | undefined {
  const given = headers["retry-after"]?.trim() ?? "";
  // A date is by the sender's clock, which need not agree with ours. Its oldest form leaves the zone unsaid.
  const untilDate = /^[a-z]{3}/i.test(given)
    ? Date.parse(given.replace(/ \d{4}$/, "$& GMT")) - (Date.parse(headers.date ?? "") || Date.now())
    : Number.NaN;
  const ms = /^\d+(\.\d+)?$/.test(given) ? Math.ceil(Number(given) * 1000) : untilDate;
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

/** As much of that wait as a task is given. */
export function retryAfterOf(headers: ReplyHeaders): number | undefined {
  const ms = askedWaitOf(headers);
  return ms === undefined ? undefined : Math.min(ms, maxRetryAfterMs);
}

// One caller's rate for one capability, as pure functions. Time is counted in windows, and may have a fraction.

export interface Profile {
  /** The first window in which it called. */
  born: number;
  /** The latest one, its calls, and those of the one before. Neither has been learned from yet. */
  window: number;
  calls: number;
  callsBefore: number;
  /**
   * Over the windows that it was learned from, fading with time: the sum of their calls, and of the squares. Their
   * ratio is the rate at which its typical call is made, which idle time and quiet nights do not water down.
   */
  sum: number;
  squares: number;
  /** The latest window that was part of a surge. Nothing is learned from it, or from those next to it. */
  surgedIn?: number | undefined;
  /** Until then it is not judged, since a person has released it. */
  trustedUntil?: number | undefined;
}

export interface Threshold {
  /** How many times its usual rate a caller may reach. */
  factor: number;
  /** Calls in a window that are never a surge. */
  minCalls: number;
}

export interface Excess {
  /** In the span of one window up to now. */
  calls: number;
  usualCalls: number;
}

export const defaultThreshold: Threshold = { factor: 10, minCalls: 50 };
/** A caller is only watched for its first windows. */
export const learningWindows = 5;
export const trustedWindows = 15;
/** A week of minutes, so that a weekend does not undo what the weekdays taught. */
export const halfLifeWindows = 7 * 24 * 60;

/** Adds calls that were made at `now`. It gives an excess whenever they leave the caller above its threshold. */
export function observe(
  earlier: Profile | undefined,
  calls: number,
  now: number,
  { factor, minCalls }: Threshold,
): { profile: Profile; excess?: Excess } {
  const window = Math.floor(now);
  const profile = advance(earlier ?? { born: window, window, calls: 0, callsBefore: 0, sum: 0, squares: 0 }, window);
  profile.calls += calls;
  const isJudged = profile.sum > 0 && window >= Math.max(profile.born + learningWindows, profile.trustedUntil ?? 0);
  const usualCalls = profile.squares / profile.sum;
  // The part of the window before that still counts, so that a surge cannot hide across a boundary.
  const recent = profile.calls + Math.floor(profile.callsBefore * Math.min(1, profile.window + 1 - now));
  if (!isJudged || recent <= Math.max(factor * usualCalls, minCalls)) return { profile };
  profile.surgedIn = profile.window;
  return { profile, excess: { calls: recent, usualCalls } };
}

/** The surge itself is still not learned. What follows is, and quickly, since the past then weighs no more than it. */
export function release(earlier: Profile, now: number): Profile {
  const profile = advance(earlier, Math.floor(now));
  const kept = Math.min(1, (trustedWindows * profile.squares) / profile.sum ** 2) || 0;
  return {
    ...profile,
    calls: 0,
    callsBefore: 0,
    sum: profile.sum * kept,
    squares: profile.squares * kept,
    surgedIn: undefined,
    trustedUntil: profile.window + trustedWindows,
  };
}

/** A copy at `window`, or where it is if a replica whose clock is ahead has moved it further. */
function advance(earlier: Profile, window: number): Profile {
  const profile = { ...earlier };
  const passed = window - earlier.window;
  if (passed <= 0) return profile;
  // The two sums fade alike, so a caller that has been idle is still judged by what it did before.
  const faded = 0.5 ** Math.min(passed / halfLifeWindows, 10);
  profile.sum *= faded;
  profile.squares *= faded;
  const learn = (from: number, calls: number): void => {
    if (earlier.surgedIn !== undefined && from <= earlier.surgedIn + 1) return;
    profile.sum += calls;
    profile.squares += calls ** 2;
  };
  learn(earlier.window - 1, earlier.callsBefore);
  if (passed > 1) learn(earlier.window, earlier.calls);
  return { ...profile, window, calls: 0, callsBefore: passed === 1 ? earlier.calls : 0 };
}

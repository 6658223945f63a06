import type { ScriptCall } from "./redis-layout.ts";

/** Clocks that are closer than this count as one: an estimate can be out by as much. */
const agreedMs = 25;

/** A server's time, carried forward on this machine's monotonic clock, so that its wall clock plays no part. */
export class RedisClock {
  #offset = Number.NEGATIVE_INFINITY;

  /**
   * The server read `time` at some point between the two local instants. The estimate moves only as far as that
   * proves it wrong, so a slow reply does not spoil it.
   */
  observe(time: number, sentAt: number, receivedAt: number): void {
    this.#offset = Math.min(Math.max(this.#offset, time - receivedAt), time + 1 - sentAt);
  }

  /** Its time at a local instant. It follows the server even if its clock is set back. */
  estimate(at: number = performance.now()): number {
    return Math.floor(at + this.#offset);
  }
}

/**
 * The store has one time, however many servers it has: that of the primary with the mesh's own records, which every
 * process can agree on. When that is set back, or its successor is behind, the store's time waits for it.
 */
export class StoreClock {
  readonly #leading: () => RedisClock | undefined;
  #source = new RedisClock();
  #time = 0;
  #shown = 0;

  /** While `leading` gives none, the last one runs on. */
  constructor(leading: () => RedisClock | undefined) {
    this.#leading = leading;
  }

  now(): number {
    return Math.max(this.#advance(performance.now()), this.#shown);
  }

  /** What a script must add to that server's time. */
  shiftOf(clock: RedisClock): number {
    const at = performance.now();
    const shift = this.#advance(at) - clock.estimate(at);
    return Math.abs(shift) > agreedMs ? shift : 0;
  }

  /** No commit's time may lie in the future. This moves no shift, or each estimate's error would add to the next. */
  show(time: number): void {
    if (time > this.#shown) this.#shown = time;
  }

  #advance(at: number): number {
    const last = this.#source.estimate(at);
    this.#source = this.#leading() ?? this.#source;
    this.#time = Math.max(this.#time, last, this.#source.estimate(at));
    return this.#time;
  }
}

/**
 * Gives a script whose TIME is its last argument's milliseconds ahead, though its reply begins with the server's own.
 * It is a wrapper so that servers whose clocks agree pay nothing.
 */
export function shiftable(script: string): string {
  return `local shift, real = tonumber(table.remove(ARGV)), redis
local redis = setmetatable({call = function(command, ...)
  local reply = real.call(command, ...)
  if command == 'TIME' then reply[2] = reply[2] + shift * 1000 end
  return reply
end}, {__index = real})
local reply = (function() ${script}
end)()
reply[1] = reply[1] - shift
return reply`;
}

export const shiftedBy = (shift: number, { keys, args }: ScriptCall): ScriptCall => ({
  keys,
  args: [...args, `${shift}`],
});

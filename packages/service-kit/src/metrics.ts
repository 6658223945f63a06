// Metrics as plain data. A service keeps its own sums and gives them at a scrape, so none loads a library to count.

export type Labels = Readonly<Record<string, string>>;

export interface Sample {
  /** Samples that share this object are written out faster. */
  labels: Labels;
  /** Further labels, which tell it from those samples. */
  variant?: Labels;
  value: number;
  /** Follows the metric's name, in a histogram. */
  suffix?: "_bucket" | "_sum" | "_count";
}

export interface Metric {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
  /** Read once, so they can be made as they are asked for. */
  samples: Iterable<Sample>;
}

export interface Distribution {
  /** Of each bucket by itself, and last of what passed every bound. */
  counts: ArrayLike<number>;
  sumMs: number;
}

export function counter(name: string, help: string, samples: Iterable<Sample>): Metric {
  return { name, type: "counter", help, samples };
}

export function gauge(name: string, help: string, samples: Iterable<Sample>): Metric {
  return { name, type: "gauge", help, samples };
}

/** Of times, which are kept in milliseconds and shown in seconds. */
export function histogram(
  name: string,
  help: string,
  boundsMs: readonly number[],
  series: Iterable<readonly [Labels, Distribution]>,
): Metric {
  const bounds = [...boundsMs.map((ms) => String(ms / 1000)), "+Inf"].map((le) => ({ le }));
  function* samples(): Generator<Sample> {
    for (const [labels, { counts, sumMs }] of series) {
      let count = 0;
      for (const [bucket, variant] of bounds.entries()) {
        count += counts[bucket] ?? 0;
        yield { suffix: "_bucket", labels, variant, value: count };
      }
      yield { suffix: "_sum", labels, value: sumMs / 1000 };
      yield { suffix: "_count", labels, value: count };
    }
  }
  return { name, type: "histogram", help, samples: samples() };
}

/** A `Distribution` that is added to. */
export class Durations implements Distribution {
  readonly #boundsMs: readonly number[];
  readonly counts: Float64Array;
  sumMs = 0;

  constructor(boundsMs: readonly number[]) {
    this.#boundsMs = boundsMs;
    this.counts = new Float64Array(boundsMs.length + 1);
  }

  add(ms: number): void {
    let bucket = 0;
    while (ms > (this.#boundsMs[bucket] ?? Infinity)) bucket++;
    this.counts[bucket] = (this.counts[bucket] ?? 0) + 1;
    this.sumMs += ms;
  }
}

/** For the time that a request takes. */
export const requestBoundsMs: readonly number[] = [1, 5, 25, 100, 500, 2_500, 10_000, 60_000];

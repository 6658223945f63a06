/**
 * Yields from each source as it has something, until one ends. The sources' signal aborts with the given one, and when
 * this ends. `Promise.race` would leave a reaction on a quiet source's promise for every item of a busy one.
 */
export async function* interleave<Item>(
  signal: AbortSignal,
  open: (signal: AbortSignal) => AsyncGenerator<Item, void>[],
): AsyncGenerator<Item, void> {
  type Source = AsyncGenerator<Item, void>;
  const stop = new AbortController();
  const abort = (): void => stop.abort(signal.reason);
  const sources = open(stop.signal);
  const ready: [Source, Promise<IteratorResult<Item, void>>][] = [];
  let wake = (): void => {};
  const pull = (source: Source): void => {
    const next = source.next();
    const arrive = (): void => {
      ready.push([source, next]);
      wake();
    };
    next.then(arrive, arrive);
  };
  signal.throwIfAborted();
  signal.addEventListener("abort", abort);
  try {
    sources.forEach(pull);
    for (;;) {
      if (ready.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      signal.throwIfAborted();
      const [source, next] = ready.shift() as (typeof ready)[number];
      const { done, value } = await next;
      if (done) return;
      yield value;
      pull(source);
    }
  } finally {
    signal.removeEventListener("abort", abort);
    stop.abort();
    for (const source of sources) source.return().catch(() => {});
  }
}

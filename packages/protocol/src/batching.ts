/** Splits items, in order, into runs within both bounds. An item past `maxBytes` by itself makes a run of its own. */
export function* splitBatch<T>(
  items: Iterable<T>,
  bytesOf: (item: T) => number,
  maxBytes: number,
  maxItems: number = Number.POSITIVE_INFINITY,
): Generator<T[]> {
  let run: T[] = [];
  let bytes = 0;
  for (const item of items) {
    const size = bytesOf(item);
    if (run.length > 0 && (bytes + size > maxBytes || run.length >= maxItems)) {
      yield run;
      run = [];
      bytes = 0;
    }
    run.push(item);
    bytes += size;
  }
  if (run.length > 0) yield run;
}

/** Gives a function that, however often it is called within one turn of the event loop, runs `flush` once after it. */
export function oncePerTurn(
  flush: () => void,
  afterTurn: (run: () => void) => void = (run) => setImmediate(run),
): () => void {
  let scheduled = false;
  const run = (): void => {
    scheduled = false;
    flush();
  };
  return () => {
    if (scheduled) return;
    scheduled = true;
    afterTurn(run);
  };
}

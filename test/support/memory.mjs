// What another process holds in memory.
export const probeFlags = ["--expose-gc", "--import", `${new URL("memory-probe.mjs", import.meta.url)}`];

/** Gives `{ heapMb, timers, listeners }` of a child that was started with `probeFlags`. `heapMb` counts buffers too. */
export async function holdingsOf(child) {
  const sample = child.stdout().split(/^holds /m).length;
  child.signal("SIGUSR2");
  const [, json] = await child.waitFor(new RegExp(`^holds ${sample} (.*)\n`, "m"));
  return JSON.parse(json);
}

// Every run draws the same inputs, but for a hunt: HUNT=20 makes twenty times as many, from a new seed or from SEED.
const effort = Number(process.env.HUNT || 1);
export const seed = Number(process.env.SEED || (process.env.HUNT ? Date.now() % 2 ** 31 : 1));
export const seeded = (runs: number) => ({ seed, numRuns: Math.ceil(runs * effort) });
export const isHunt = Boolean(process.env.HUNT);
/** A hunt takes as long as it was asked to. */
export const patience = isHunt ? 0 : undefined;

// The cost of a task in two meshes that differ in one size, and take turns.
import { inTurns } from "../workflows/stage.mjs";

export const maxRouterMb = 300;
const maxRatio = 1.5;

export const sumOf = (times) => Object.values(times).reduce((sum, time) => sum + time, 0);
export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** Starts the mesh of each size, one after the other. `setUp` gives at least `{ stage }`. */
export async function bothSizes([usual, large], setUp) {
  return {
    usual: { size: usual, ...(await setUp(usual, "usual")) },
    large: { size: large, ...(await setUp(large, "large")) },
  };
}

/**
 * Each side's `load` gives the number of tasks that it ran. The cost is of all turns together, since a median would
 * leave out work that comes only now and then. With `throughout`, a mesh's CPU time also counts during the other's
 * turns, for work that a task leaves to be done seconds later.
 */
export async function compare(what, sides, { rounds, throughout = false }) {
  const turns = mapValues(sides, ({ stage, load }) => async () => {
    const counted = stage.countCpu();
    const tasks = await load();
    await stage.untilArchived(tasks);
    return { tasks, cpu: counted() };
  });
  await inTurns(1, turns);
  const counting = mapValues(sides, ({ stage }) => stage.countCpu());
  const results = await inTurns(rounds, turns);

  const [usual, large] = Object.entries(sides).map(([side, { size }]) => {
    const own = results.map((result) => result[side]);
    const tasks = sumOf(own.map((turn) => turn.tasks));
    const cpu = mapValues(counting[side](), (all, kind) =>
      throughout ? all : sumOf(own.map((turn) => turn.cpu[kind])),
    );
    const byProcess = mapValues(cpu, (microseconds) => microseconds / tasks);
    return { name: `µs a task, ${what}: ${size}`, value: sumOf(byProcess), size, tasks, byProcess };
  });
  const peakMb = Math.max(...Object.values(sides).map(({ stage }) => stage.routerPeakMb()));
  return [
    usual,
    large,
    { name: "  their ratio", value: large.value / usual.value, atMost: maxRatio, compares: what },
    { name: "  a router's peak, MB", value: peakMb, atMost: maxRouterMb },
  ];
}

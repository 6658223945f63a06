// Walks up and down lineages of two sizes. Time that grows with the size alone is the same for each entry at both.
import assert from "node:assert/strict";
import { percentile } from "../statistics.mjs";
import { entryOf } from "./corpus.mjs";
import { timed } from "./stage.mjs";

const layers = 5;

/** Each gives the parents of every entry, by their places. The first entry is the root, and the last builds on all. */
const shapes = {
  deep: (depth) => Array.from({ length: depth }, (_, at) => (at === 0 ? [] : [at - 1])),

  /** Layers of `width` entries, each built on two of the layer before and on the entry that has all those as parents. */
  wide(width) {
    const parents = [[]];
    let before = [];
    for (let layer = 0; layer < layers; layer++) {
      const join = parents.length - 1;
      const places = Array.from({ length: width }, (_, at) => join + 1 + at);
      for (const at of places.keys()) parents.push(layer === 0 ? [join] : [join, before[at], before[(at + 1) % width]]);
      parents.push(places);
      before = places;
    }
    return parents;
  },
};

export async function measureLineages({ startMesh }, { depth, width, rounds }) {
  const { context } = (await startMesh("lineages")).mesh;
  const figures = [];
  for (const [shape, most] of Object.entries({ deep: depth, wide: width })) {
    const lineages = [];
    for (const size of [most / 10, most]) lineages.push(await write(context, `${size} ${shape}`, shapes[shape](size)));

    for (const walk of ["chain", "descendants"]) {
      const times = lineages.map(() => []);
      // The first round only warms up.
      for (let round = 0; round <= rounds; round++) {
        for (const [turn, { root, tip, count }] of lineages.entries()) {
          const { ms, result } = await timed(() => context[walk](walk === "chain" ? tip : root));
          assert.equal(result.length, walk === "chain" ? count : count - 1);
          if (round > 0) times[turn].push((1000 * ms) / result.length);
        }
      }
      const each = times.map((all) => percentile(all, 50));
      figures.push(...lineages.map(({ name }, turn) => ({ name: `${walk}, ${name}, µs an entry`, value: each[turn] })));
      figures.push({ name: `${walk}, ${shape}, ratio`, value: each[1] / each[0], atMost: 2 });
    }
  }
  return figures;
}

async function write(context, name, parentsOf) {
  const idOf = (place) => `${name.replace(" ", "-")}-${place}`;
  await Promise.all(
    parentsOf.map((parents, place) =>
      context.write({ ...entryOf(place), id: idOf(place), parents: parents.map(idOf) }),
    ),
  );
  return { name, root: idOf(0), tip: idOf(parentsOf.length - 1), count: parentsOf.length };
}

import { hash } from "node:crypto";

/** Choices that follow from `names` alone, such as a seed and what the choices are for. */
export function seeded(...names) {
  let draws = 0;
  const next = () => hash("md5", `${names.join()},${draws++}`, "buffer").readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(next() * (most - least + 1));
  return {
    between,
    chance: (share) => next() < share,
    pick: (items) => items[between(0, items.length - 1)],
    shuffled: (items) =>
      items
        .map((item) => ({ item, place: next() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}

import { expect, test } from "vitest";
import { nearest } from "./nearest.ts";

const chain = Array.from({ length: 10_000 }, (_, at) => ({ id: `e${at}`, parents: [at ? `e${at - 1}` : "outside"] }));
const idsNear = (id) => nearest(chain, id, 3).map((entry) => entry.id);

test("of a long lineage, the entries nearest the chosen one are kept, in their order", () => {
  expect(idsNear("e9999")).toEqual(["e9997", "e9998", "e9999"]);
  expect(idsNear("e0")).toEqual(["e0", "e1", "e2"]);
});

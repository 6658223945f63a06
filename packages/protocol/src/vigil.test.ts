import { expect, test } from "vitest";
import { Vigil } from "./vigil.ts";

const looks = (vigil: Vigil, length: number) => Array.from({ length }, () => (vigil.look() ? "x" : ".")).join("");

test.each([
  [5000, "....x....x"],
  [60_000, "....x....x"],
  [2000, ".x.x.x.x.x"],
  [100, "xxxxxxxxxx"],
])("with no work and a heartbeat of %i ms, checks are due at %s", (heartbeatMs, due) => {
  expect(looks(new Vigil({ heartbeatMs }), 10)).toBe(due);
});

test("work makes the next check due at once, and the quiet counts from that one", () => {
  const vigil = new Vigil({ heartbeatMs: 5000 });
  expect(looks(vigil, 2)).toBe("..");
  vigil.rouse();
  expect(looks(vigil, 6)).toBe("x....x");
});

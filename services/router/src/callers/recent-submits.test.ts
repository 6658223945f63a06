import { expect, test } from "vitest";
import { RecentSubmits } from "./recent-submits.ts";

const principal = { namespace: "default", identity: "caller" };
const succeeded = (id, output) => ({ id, state: "succeeded", output });

test("a submit whose outcome is not kept never passes for one that has yet to end", () => {
  const recent = new RecentSubmits();
  const ids = ["small", "large", "left out of its letter", "running"];
  for (const id of ids) recent.add(id, principal);
  recent.ended(succeeded("small", "1"));
  recent.ended(succeeded("large", "1".repeat(20_000)));
  recent.ended(succeeded("left out of its letter", undefined));
  const kept = ids.map((id) => recent.take(id)).map((submit) => submit && (submit.outcome?.output ?? "no outcome"));
  expect(kept).toEqual(["1", undefined, undefined, "no outcome"]);
});

test("outcomes fill a bounded room, which is free again two ages later", () => {
  const recent = new RecentSubmits();
  const output = "1".repeat(16_000);
  const ids = Array.from({ length: 4000 }, (_, n) => `${n}`);
  function fill() {
    for (const id of ids) {
      recent.add(id, principal);
      recent.ended(succeeded(id, output));
    }
  }
  fill();
  recent.age();
  expect(recent.take("0")?.outcome.output).toBe(output);
  recent.age();
  expect(recent.take("1")).toBeUndefined();
  fill();
  const bytes = ids.filter((id) => recent.take(id)).length * output.length;
  expect(bytes / 2 ** 20).toBeGreaterThan(47);
  expect(bytes / 2 ** 20).toBeLessThanOrEqual(48);
});

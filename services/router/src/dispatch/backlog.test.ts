import { expect, test } from "vitest";
import { Backlog } from "./backlog.ts";

function afterTakingOne(offered, left) {
  const backlog = new Backlog();
  backlog.announce(offered);
  backlog.wanted--;
  backlog.ask(1)(left);
  return backlog;
}

test("what an offer's take leaves is on offer elsewhere, and what a wake-up's leaves is anybody's", () => {
  expect(afterTakingOne(true, 10).wanted).toBe(0);
  expect(afterTakingOne(false, 10).wanted).toBe(10);
});

test("an empty queue clears the count, but for what was announced since the take", () => {
  const backlog = afterTakingOne(false, 10);
  const answered = backlog.ask(1);
  backlog.announce(true);
  answered(0);
  expect(backlog.wanted).toBe(1);
});

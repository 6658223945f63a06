import { frameBytes } from "@agent-reach/protocol";
import { describe, expect, test } from "vitest";
import { resendMs, Submissions } from "./submissions.ts";

function holding(ids, bytes = 1) {
  const submissions = new Submissions();
  const errors = [];
  const added = ids.map((id) => submissions.add({ id, bytes }, false, { failed: (error) => errors.push(error) }, 0));
  const take = (now, maxTasks = 100) => submissions.takeDue(maxTasks, now).map(({ draft }) => draft.id);
  return { submissions, errors, added, take };
}

test("frames are bounded in tasks and in bytes", () => {
  expect(holding(["a", "b", "c"]).take(0, 2)).toEqual(["a", "b"]);
  const { take } = holding(["a", "b", "c"], frameBytes / 2);
  expect([take(0), take(0), take(0)]).toEqual([["a", "b"], ["c"], []]);
});

test("after a break the unanswered are due again, in their order", () => {
  const { submissions, added, take } = holding(["a", "b", "c", "d"]);
  take(0, 3);
  submissions.remove(added[1]);
  submissions.rest(added[2], "away", 0);
  submissions.reset();
  expect(take(1)).toEqual(["a", "c", "d"]);
});

test("one that is refused rests, and is not sent again past its minute", () => {
  const { submissions, added, errors, take } = holding(["a"]);
  const sends = [];
  for (let now = 0; now < 2 * resendMs; now += 50) {
    submissions.tick(now, undefined);
    if (take(now).length === 0) continue;
    sends.push(now);
    submissions.rest(added[0], "the store is away", now);
  }
  expect(sends.length).toBeLessThan(50);
  expect(resendMs - sends.at(-1)).toSatisfy((left) => left > 0 && left <= 2_050);
  expect(errors).toMatchObject([
    { reason: "UNAVAILABLE", taskId: "a", message: expect.stringContaining("store is away") },
  ]);
});

test("the minute ends a wait for a router, and not a wait for room on a live stream", () => {
  const { submissions, errors } = holding(["a"]);
  submissions.tick(resendMs - 1, "refused");
  submissions.tick(resendMs, undefined);
  expect(errors).toEqual([]);
  submissions.tick(resendMs, "refused");
  expect(errors).toMatchObject([{ message: expect.stringMatching(/refused.*never sent/) }]);
});

describe("on one ordering key", () => {
  /** An id's first letter is its key, unless that is "-". */
  function lanes(ids) {
    const submissions = new Submissions();
    const add = (id) =>
      submissions.add({ id, bytes: 1, orderingKey: id[0] === "-" ? undefined : id[0] }, false, { failed() {} }, 0);
    const byId = Object.fromEntries(ids.map((id) => [id, add(id)]));
    const take = (maxTasks = 100, now = 0) => submissions.takeDue(maxTasks, now).map(({ draft }) => draft.id);
    const answer = (...answered) => answered.map((id) => submissions.remove(byId[id]));
    return { submissions, byId, add, take, answer };
  }

  test("a run goes in one frame, and the rest wait for all its answers, holding nobody else back", () => {
    const { take, answer } = lanes(["a1", "a2", "a3", "b1", "-1", "a4"]);
    expect([take(2), take(), take()]).toEqual([["a1", "a2"], ["b1", "-1"], []]);
    answer("a2");
    expect(take()).toEqual([]);
    answer("a1");
    expect(take()).toEqual(["a3", "a4"]);
  });

  test("none overtakes one that rests, or that a break left unanswered", () => {
    const { submissions, byId, add, take, answer } = lanes(["a1", "a2", "a3"]);
    take();
    answer("a1");
    for (const id of ["a2", "a3"]) submissions.rest(byId[id], "away", 0);
    add("a4");
    expect(take()).toEqual([]);
    submissions.tick(5_000, undefined);
    expect(take(2, 5_000)).toEqual(["a2", "a3"]);
    submissions.reset();
    expect(take(9, 5_000)).toEqual(["a2", "a3", "a4"]);
  });

  test("the later ones go on when the first has expired, and an emptied lane leaves nothing due", () => {
    const { submissions, byId, take, answer } = lanes(["a1", "a2"]);
    take(1);
    submissions.rest(byId.a1, "away", 0);
    submissions.tick(resendMs, undefined);
    expect([take(1, resendMs), take(1, resendMs)]).toEqual([[], ["a2"]]);
    answer("a2");
    expect([submissions.hasHeld, submissions.size]).toEqual([false, 0]);
  });
});

import { ReachError } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { haltingOnOutage } from "./plan.ts";

test("an outage halts the rest of its ordering key, though it is over by their turn; a refusal does not", async () => {
  const submit = haltingOnOutage(async ({ id }) => {
    if (id !== "fine") throw new ReachError(id, "scripted");
    return "stored";
  });
  const answers = [];
  for (const spec of ["UNAVAILABLE a", "QUEUE_FULL b", "UNAVAILABLE ", "fine a", "fine b", "fine "]) {
    const [id, orderingKey] = spec.split(" ");
    answers.push(await submit({ id, orderingKey }).catch(({ reason }) => reason));
  }
  expect(answers.slice(3)).toEqual(["UNAVAILABLE", "stored", "stored"]);
});

import { DeliveryMode } from "@agent-reach/protocol/task";
import { expect, test } from "vitest";
import { bareClient, cardOf, taskSpec } from "../support/bare-stubs.ts";
import { failureOf, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters({ acceptTimeoutMs: 60_000 });

test("the wait for a committed accept does not count against an attempt's timeout", async () => {
  const { mesh, namespace, caller } = await setUp();
  const client = bareClient(mesh.urls[0], { namespace });
  const agent = await client.attach(cardOf("slow", "work"), { hello: { features: ["await-start"] } });
  const task = taskSpec("work", "null", { delivery: DeliveryMode.AT_MOST_ONCE, timeoutMs: 50n });
  await client.submit(task);
  const { fence } = await agent.assignmentOf(task.id);

  // A later attempt with a longer timeout shows that the time has passed.
  const witness = await failureOf(caller.call("work", null, { timeoutMs: 200, maxAttempts: 1 }));
  expect(witness.reason).toBe("TIMED_OUT");
  expect((await caller.task(task.id).get()).attempts).toMatchObject([{ outcome: undefined }]);

  agent.send({ accepts: [fence] });
  expect((await failureOf(caller.task(task.id).result())).reason).toBe("TIMED_OUT");
  await expect.poll(() => agent.all("starts")).toEqual([fence]);
});

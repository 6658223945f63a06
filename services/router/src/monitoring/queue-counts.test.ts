import { openMemoryStore } from "@agent-reach/store";
import { expect, onTestFinished, test } from "vitest";
import { keys } from "../keys.ts";
import { Reader } from "../ledger/reader.ts";
import { countQueues } from "./queue-counts.ts";

test("past the bound on queues, only the capabilities with the most are counted short", async () => {
  const store = await openMemoryStore({});
  onTestFinished(() => store.close());
  const queues = { few: 2, many: 10, most: 20, none: 0 };
  const writes = Object.entries(queues).flatMap(([capability, count]) =>
    Array.from({ length: count }, (_, at) => `${capability}${at}`).flatMap((id, at) => [
      { op: "add", index: keys.unfinished(capability), member: id, score: 0 },
      { op: "add", index: keys.queues(capability), member: id, score: 0 },
      { op: "add", index: keys.queue(id), member: id, score: 1000 * (100 - at) },
    ]),
  );
  await store.commit("n", [{ guards: [], writes }]);
  const count = async (bound) =>
    Object.fromEntries(await countQueues(new Reader({ store, namespace: "n" }), Object.keys(queues), bound));
  expect(await count(32)).toMatchObject({ most: { queued: 20, first: { id: "most19", queuedAt: 81 } } });
  expect(await count(12)).toMatchObject({
    few: { unfinished: 2, queued: 2 },
    many: { unfinished: 10, queued: 5 },
    most: { unfinished: 20, queued: 5 },
    none: { unfinished: 0, queued: 0 },
  });
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { formatRecord, parseRecord } from "./record-text.ts";
import { isUsualRoot, traceIdOf, usualRootOf } from "./trace-id.ts";

const options = { seed: 1, numRuns: 300 };
const uuid = fc.uuid();
const ids = fc.oneof(
  uuid,
  uuid.map((id) => id.toUpperCase()),
  uuid.map((id) => `${id.replaceAll("-", "")}----`),
  fc.stringMatching(/^[\w-]{1,64}$/),
);

test("a record is read as it was written, whatever its id and its trace", () => {
  const records = fc.record({
    id: ids,
    rootId: fc.option(ids, { nil: undefined, freq: 2 }),
    state: fc.constantFrom("queued", "waiting", "succeeded"),
    attempts: fc.constantFrom([], [{ outcome: "lost" }]),
  });
  fc.assert(
    fc.property(records, (fields) => {
      const record = { v: 1, ...fields, traceId: traceIdOf(fields.rootId ?? fields.id) };
      expect(parseRecord(record.id, formatRecord(record))).toEqual(record);
      expect(isUsualRoot(record.id, record.traceId)).toBe(usualRootOf(record.traceId) === record.id);
    }),
    options,
  );
});

test("a plain queued task stores nothing that is implied", () => {
  const id = "01a2ce5b-2be6-7705-a2be-ae8f8367a219";
  const record = { v: 1, id, capability: "work", state: "queued", traceId: traceIdOf(id), attempts: [] };
  expect(formatRecord(record)).toBe('{"v":1,"capability":"work"}');
});

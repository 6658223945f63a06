import fc from "fast-check";
import { expect, test } from "vitest";
import { formatRecord, maxEnclosedLength, parseRecord, withPayloads } from "./record-text.ts";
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

test("payloads that are small come back with the record, whatever they hold, and are no part of its JSON", () => {
  const lengths = fc.constantFrom(0, 1, maxEnclosedLength, maxEnclosedLength + 1);
  const payload = fc.tuple(lengths, fc.constantFrom("\n", '"', "名", "}")).map(([length, unit]) => unit.repeat(length));
  const enclosed = (text) => (text?.length <= maxEnclosedLength ? text : undefined);
  fc.assert(
    fc.property(payload, fc.option(payload, { nil: undefined }), (input, output) => {
      const lengthsAlone = { v: 1, id: "t", caller: "a\nb", inputLength: input.length, outputLength: output?.length };
      const record = { ...lengthsAlone, input: enclosed(input), output: enclosed(output) };
      const read = parseRecord("t", withPayloads(formatRecord(record), record));
      expect([read.input, read.output]).toEqual([record.input, record.output]);
      expect(formatRecord(record)).toBe(formatRecord(lengthsAlone));
    }),
    options,
  );
});

test("a plain queued task stores nothing that is implied", () => {
  const id = "01a2ce5b-2be6-7705-a2be-ae8f8367a219";
  const record = { v: 1, id, capability: "work", state: "queued", traceId: traceIdOf(id), attempts: [] };
  expect(formatRecord(record)).toBe('{"v":1,"capability":"work"}');
});

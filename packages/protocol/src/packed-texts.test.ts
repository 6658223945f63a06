import fc from "fast-check";
import { expect, test } from "vitest";
import { PackedTexts } from "./packed-texts.ts";

const entries = fc.record({
  mark: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  text: fc.tuple(fc.string({ unit: "binary" }), fc.constantFrom(1, 1, 300)).map(([text, times]) => text.repeat(times)),
});

test("it holds what an array would, each text at the position that it was given, as it grows and shrinks", () => {
  const steps = fc.array(fc.oneof(entries, entries, fc.nat(6)), { maxLength: 40, size: "max" });
  const property = fc.property(steps, (steps) => {
    const packed = new PackedTexts();
    const expected: { mark: number; text: string; position: number }[] = [];
    let end = packed.start;
    for (const step of steps) {
      if (typeof step === "number") {
        for (const { text } of expected.splice(0, step)) expect(packed.shift()).toBe(Buffer.byteLength(text));
      } else {
        expect(packed.push(step.mark, step.text)).toBe(Buffer.byteLength(step.text));
        expected.push({ ...step, position: end });
        end = packed.at(end).next;
      }
    }
    const wanted = expected.map(({ mark, text }) => ({ mark, text }));
    expect(packed.all()).toMatchObject(wanted);
    expect(expected.map(({ position }) => packed.at(position))).toMatchObject(wanted);
  });
  fc.assert(property, { seed: 1, numRuns: 100, endOnFailure: true });
});

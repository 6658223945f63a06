import { create, type DescField, type DescMessage, fromBinary, ScalarType, toBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { HistoryService } from "../gen/agentreach/history/v1/history_pb.ts";
import { AgentService } from "../gen/agentreach/router/v1/agent_pb.ts";
import { RouterService } from "../gen/agentreach/router/v1/router_pb.ts";
import { methodDefinition } from "../grpc-method.ts";
import { FrameReader } from "./reader.ts";

const texts = fc.oneof(
  fc.string({ maxLength: 40, size: "max" }),
  fc.string({ unit: "binary", maxLength: 60, size: "max" }),
  fc.constantFrom("__proto__", "toString", "\ufffd", "\ufeffa", "a\ud800", "é".repeat(64), "a".repeat(128)),
);
const scalars: Partial<Record<ScalarType, fc.Arbitrary<unknown>>> = {
  [ScalarType.STRING]: texts,
  [ScalarType.BOOL]: fc.boolean(),
  [ScalarType.INT32]: fc.integer(),
  [ScalarType.UINT32]: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  [ScalarType.INT64]: fc.oneof(
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    fc.bigInt(-1n, 2n ** 33n),
    fc.bigInt(0n, 2n ** 54n),
  ),
  [ScalarType.UINT64]: fc.oneof(fc.bigInt(0n, 2n ** 64n - 1n), fc.bigInt(0n, 2n ** 33n), fc.bigInt(0n, 2n ** 54n)),
  [ScalarType.DOUBLE]: fc.oneof(fc.double(), fc.constantFrom(0, -0)),
  [ScalarType.FLOAT]: fc.float(),
};

function valuesOf(field: DescField, depth: number): fc.Arbitrary<unknown> {
  if (field.message) return depth < 5 ? initsOf(field.message, depth + 1) : fc.constant({});
  const values = field.enum ? fc.integer({ min: -1, max: 12 }) : scalars[field.scalar as ScalarType];
  if (!values) throw new Error(`no values for ${field}`);
  return values;
}

/** Plain objects, with any field left out or undefined. */
function initsOf(message: DescMessage, depth = 0): fc.Arbitrary<object> {
  const members = message.members.map((member) => {
    if (member.kind === "oneof") {
      const cases = member.fields.map((f) => fc.record({ case: fc.constant(f.localName), value: valuesOf(f, depth) }));
      return [member.localName, fc.oneof(fc.constant({ case: undefined }), ...cases)];
    }
    let values = valuesOf(member, depth);
    if (member.fieldKind === "list") values = fc.array(values, { maxLength: 2 });
    if (member.fieldKind === "map")
      values = fc.array(fc.tuple(texts, values), { maxLength: 3 }).map(Object.fromEntries);
    return [member.localName, fc.option(values, { nil: undefined })];
  });
  return fc.record(Object.fromEntries(members), { requiredKeys: [], noNullPrototype: true });
}

const exchange = methodDefinition(RouterService.method.exchange);
const frames = [RouterService.method.exchange, AgentService.method.attach, HistoryService.method.archiveTasks]
  .flatMap((method) => {
    const { requestSerialize, requestDeserialize, responseSerialize, responseDeserialize } = methodDefinition(method);
    return [
      { schema: method.input, encode: requestSerialize, decode: requestDeserialize },
      { schema: method.output, encode: responseSerialize, decode: responseDeserialize },
    ] as { schema: DescMessage; encode(init: object): Buffer; decode(bytes: Buffer): object }[];
  })
  .filter(({ schema }) => schema.fields.length > 0);

/** Only a card and vitals keep their unknown fields. Unlike `toEqual`, this tells a missing key from an undefined one. */
function shown(message: object): string {
  return JSON.stringify(message, function (this: { $typeName?: string }, key, value) {
    if (key === "$unknown" && !this.$typeName?.startsWith("agentreach.registry.")) return undefined;
    if (Object.is(value, -0)) return "number -0";
    return typeof value === "object" ? value : `${typeof value} ${value}`;
  });
}

function verdictOf(decode: () => object): string {
  try {
    return shown(decode());
  } catch {
    return "refused";
  }
}

// Shrinking a frame of this size takes many minutes, so a failure is shown as it is found.
describe.each(frames)("$schema.name", ({ schema, encode, decode }) => {
  const inits = initsOf(schema);
  const libraryBytes = (init: object) => Buffer.from(toBinary(schema, create(schema, init)));

  test("is encoded and decoded as the library does it", () => {
    const property = fc.property(inits, (init) => {
      const bytes = libraryBytes(init);
      expect(encode(init).toString("hex")).toBe(bytes.toString("hex"));
      expect(encode(create(schema, init)).toString("hex")).toBe(bytes.toString("hex"));
      expect(shown(decode(bytes))).toBe(shown(fromBinary(schema, bytes)));
    });
    fc.assert(property, { seed: 1, numRuns: 100, endOnFailure: true });
  });

  test("is merged with one that follows it", () => {
    const property = fc.property(inits, inits, (first, second) => {
      const bytes = Buffer.concat([libraryBytes(first), libraryBytes(second)]);
      expect(shown(decode(bytes))).toBe(shown(fromBinary(schema, bytes)));
    });
    fc.assert(property, { seed: 2, numRuns: 50, endOnFailure: true });
  });

  test("with a byte changed or its end cut off, gives what the library gives, or is refused by both", () => {
    const changes = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(255)), { minLength: 15, maxLength: 15 });
    const byLibrary = vi.spyOn(FrameReader.prototype, "message");
    onTestFinished(() => byLibrary.mockRestore());
    const refused = new Set<boolean>();
    const property = fc.property(inits, changes, (init, changes) => {
      const whole = libraryBytes(init);
      for (const [place, byte] of changes) {
        const at = place % (whole.length || 1);
        for (const bytes of [
          Buffer.from(whole).fill(byte, at, Math.min(at + 1, whole.length)),
          whole.subarray(0, at),
        ]) {
          byLibrary.mockClear();
          const verdict = verdictOf(() => decode(bytes));
          // Given a whole frame, the library lets a card's last field run on past the card's end.
          if (byLibrary.mock.results.some(({ value }) => value instanceof RangeError)) continue;
          refused.add(verdict === "refused");
          expect(verdict).toBe(verdictOf(() => fromBinary(schema, bytes)));
        }
      }
    });
    fc.assert(property, { seed: 3, numRuns: 60, endOnFailure: true });
    expect(refused.size).toBe(2);
  });
});

const request = RouterService.method.exchange.input;
const encodeRequest = exchange.requestSerialize as (init: object) => Buffer;

test("frames of any size keep their bytes while later ones are written", () => {
  const sizes = [5, 16_383, 16_384, 43_000, 131_060, 131_072, 700_000, 5];
  const inits = sizes.flatMap((size) =>
    ["a", "語"].map((letter) => ({
      submissions: [1, 2].map((ref) => ({ ref, task: { id: letter.repeat(size), capability: "echo" } })),
    })),
  );
  const encoded = inits.map(encodeRequest);
  for (const [at, init] of inits.entries())
    expect(encoded[at]?.equals(toBinary(request, create(request, init)))).toBe(true);
});

test("a number out of range is refused, and leaves nothing in the next frame", () => {
  for (const ref of [-1, 1.5, 2 ** 32, Number.NaN]) {
    expect(() => encodeRequest({ submissions: [{ ref }] })).toThrow(`invalid uint32: ${ref}`);
  }
  expect([...encodeRequest({ heartbeat: true })]).toEqual([16, 1]);
});

test("a label named __proto__ is plain data", () => {
  const bytes = encodeRequest({ submissions: [{ task: { labels: JSON.parse('{"__proto__":"a"}') } }] });
  const labels = exchange.requestDeserialize(bytes).submissions[0]?.task?.labels as object;
  expect(Object.entries(labels)).toEqual([["__proto__", "a"]]);
  expect(Object.getPrototypeOf(labels)).toBe(Object.prototype);
});

test("causes nest as deep as the library allows, and no deeper", () => {
  const { output } = RouterService.method.exchange;
  const nested = (count: number): object => (count === 1 ? {} : { cause: nested(count - 1) });
  const bytesOf = (count: number) =>
    Buffer.from(toBinary(output, create(output, { refusals: [{ error: nested(count) }] })));
  expect(exchange.responseDeserialize(bytesOf(98))).toEqual(fromBinary(output, bytesOf(98)));
  expect(() => fromBinary(output, bytesOf(99))).toThrow("maximum recursion depth");
  expect(() => exchange.responseDeserialize(bytesOf(99))).toThrow("maximum recursion depth");
});

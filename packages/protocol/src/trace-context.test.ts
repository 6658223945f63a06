import { expect, test } from "vitest";
import { spanIn, traceContextOf } from "./trace-context.ts";

const [traceId, spanId] = ["0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"];
const traceparent = `00-${traceId}-${spanId}-03`;

test("a traceparent is read with spaces round it, with other flags, and in a later version", () => {
  for (const given of [traceparent, ` ${traceparent}\r\n`, `cc-${traceId}-${spanId}-03-more`]) {
    expect(traceContextOf({ traceparent: given, tracestate: "" })).toEqual({ traceparent });
  }
  expect(spanIn(traceparent)).toEqual({ traceId, spanId, sampled: true });
  expect(spanIn(`00-${traceId}-${spanId}-02`).sampled).toBe(false);
});

test.each([
  "",
  7,
  `${traceparent}-more`,
  `${traceparent}0`,
  `${traceparent}, ${traceparent}`,
  traceparent.toUpperCase(),
  traceparent.replace("00", "ff"),
  traceparent.replace(traceId, "0".repeat(32)),
  traceparent.replace(spanId, "0".repeat(16)),
])("the traceparent %j is ignored", (given) => {
  expect(traceContextOf({ traceparent: given, tracestate: "a=1" })).toBeUndefined();
});

test("a tracestate is cut to whole members, and dropped if no header could hold it", () => {
  const kept = (tracestate) => traceContextOf({ traceparent, tracestate }).tracestate;
  expect(kept(`a=1,b=2,c=${"x".repeat(512)}`)).toBe("a=1,b=2");
  for (const bad of ["a=1\r\nhost: x", "a=é", `a=${"x".repeat(512)}`]) expect(kept(bad)).toBeUndefined();
});

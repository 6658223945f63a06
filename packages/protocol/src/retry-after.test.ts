import { expect, test } from "vitest";
import { askedWaitOf, retryAfterOf } from "./retry-after.ts";

const date = "Tue, 01 Jan 2030 00:00:00 GMT";

test.each([
  [" 1.5 ", 1500, 1500],
  ["7200", 7_200_000, 3_600_000],
  ["Tue, 01 Jan 2030 00:00:07 GMT", 7000, 7000],
  ["Tue Jan  1 00:00:07 2030", 7000, 7000],
  ["Mon, 01 Jan 2029 00:00:00 GMT", 0, 0],
  ["soon", undefined, undefined],
  ["-1", undefined, undefined],
  ["", undefined, undefined],
])("Retry-After: %j asks for %s ms, and gets %s", (given, asked, granted) => {
  const headers = { date, "retry-after": given };
  expect([askedWaitOf(headers), retryAfterOf(headers)]).toEqual([asked, granted]);
});

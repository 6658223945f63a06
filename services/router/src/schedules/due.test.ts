import fc from "fast-check";
import { expect, test } from "vitest";
import { latestDue, nextDue } from "./due.ts";

function dueTimes(cron, timeZone, from, count) {
  let at = Date.parse(from);
  return Array.from({ length: count }, () => {
    at = nextDue({ cron, timeZone }, at);
    return new Date(at).toISOString().slice(5, 16);
  });
}

test("a time of day is that of its zone", () => {
  expect(dueTimes("0 9 * * 1", "Asia/Kathmandu", "2027-01-01T00:00Z", 2)).toEqual(["01-04T03:15", "01-11T03:15"]);
  expect(dueTimes("0 9 * * 1", "Pacific/Auckland", "2027-01-01T00:00Z", 1)).toEqual(["01-03T20:00"]);
});

test.for([
  ["30 2 * * *", "America/New_York", "2027-03-13T00:00Z", ["03-13T07:30", "03-14T07:00", "03-15T06:30"]],
  ["30 2,14 * * *", "Europe/Berlin", "2027-03-27T12:00Z", ["03-27T13:30", "03-28T01:00", "03-28T12:30"]],
  ["0 0 * * *", "America/Santiago", "2027-09-04T00:00Z", ["09-04T04:00", "09-05T04:00", "09-06T03:00"]],
])("a time that the clocks skip is due when the gap ends: %s in %s", ([cron, zone, from, due]) => {
  expect(dueTimes(cron, zone, from, 3)).toEqual(due);
});

test.for([
  ["30 1 * * *", "America/New_York", "2027-11-06T00:00Z", ["11-06T05:30", "11-07T05:30", "11-08T06:30"]],
  ["30 2,14 * * *", "Europe/Berlin", "2027-10-30T12:00Z", ["10-30T12:30", "10-31T00:30", "10-31T13:30"]],
])("a time that the clocks repeat is due once: %s in %s", ([cron, zone, from, due]) => {
  expect(dueTimes(cron, zone, from, 3)).toEqual(due);
});

test("an interval goes on in real time through both changes", () => {
  const halfHours = (from) => dueTimes("*/30 * * * *", "America/New_York", from, 4).map((at) => at.slice(6));
  expect(halfHours("2027-03-14T06:10Z")).toEqual(["06:30", "07:00", "07:30", "08:00"]);
  expect(halfHours("2027-11-07T05:10Z")).toEqual(["05:30", "06:00", "06:30", "07:00"]);
});

test("a date that never comes is never due", () => {
  expect(nextDue({ cron: "0 0 30 2 *", timeZone: "UTC" }, 0)).toBeUndefined();
});

test("after an outage, the latest time is the one that stepping through them all would find", () => {
  const crons = fc.constantFrom("*/20 * * * *", "30 1 * * *", "30 2,14 * * *", "0 0 1 1 *");
  const changes = fc.constantFrom(Date.parse("2027-03-14T03:00Z"), Date.parse("2027-11-07T03:00Z"));
  const span = fc.integer({ min: 0, max: 14 * 60 }).map((minutes) => minutes * 60_000);
  const property = fc.property(crons, changes, span, fc.constantFrom(0, 1, 999), (cron, from, outageMs, oddMs) => {
    const timing = { cron, timeZone: "America/New_York" };
    const first = nextDue(timing, from);
    const now = first + outageMs + oddMs;
    let latest = first;
    for (let next = first; next <= now; next = nextDue(timing, next)) latest = next;
    expect(latestDue(timing, first, now)).toBe(latest);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("ten years of seconds are not stepped through", () => {
  const now = Date.parse("2037-01-01T00:00:00.500Z");
  expect(latestDue({ cron: "* * * * * *", timeZone: "UTC" }, Date.parse("2027-01-01T00:00Z"), now)).toBe(now - 500);
});

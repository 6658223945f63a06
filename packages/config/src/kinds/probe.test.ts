import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { applied, documentsOf, inForce, marked } from "../config.suite.ts";
import { policiesOf } from "../in-force.ts";
import { jsonSchema } from "../json-schema.ts";
import { encodeConfig } from "../stored.ts";
import { yamlOf } from "./all.ts";

/** Its further fields begin on line 4. */
const probe = (fields = "") => marked(`kind: Probe\nname: p\ncapability: a\n${fields}\n`);
const full = probe(`input: { n: 9007199254740993, at: "<< schedule.at >>" }
check:
  - output.n == input.n
  - { that: output.ok, message: "it said << output.why >>" }
cron: "0 7 * * MON"
timeZone: Europe/Berlin
timeout: 5s`);

test("a probe needs only a name and a capability", () => {
  expect(inForce(probe()).probes.get("p")).toEqual({
    name: "p",
    capability: "a",
    input: "null",
    checks: [],
    timing: { everyMs: 300_000 },
    timeoutMs: 30_000,
  });
});

test("every field is read, written back, and taken by the published schema", () => {
  expect(inForce(full).probes.get("p")).toMatchObject({
    input: marked('{"n":9007199254740993,"at":"<< schedule.at >>"}'),
    checks: [{ that: "output.n == input.n" }, { that: "output.ok", message: marked('"it said << output.why >>"') }],
    timing: { cron: "0 7 * * MON", timeZone: "Europe/Berlin" },
    timeoutMs: 5000,
  });
  const validate = new Ajv({ strictTypes: false }).compile(jsonSchema());
  for (const text of [full, probe("check: output.ok\nevery: 1h"), probe("check: { that: output.ok }")]) {
    const documents = documentsOf(text);
    expect(documentsOf(yamlOf(documents[0]))).toEqual(documents);
    expect(validate(parse(text)), JSON.stringify(validate.errors)).toBe(true);
  }
});

test("a probe and a workflow of one name each keep their own applier", () => {
  const documents = documentsOf(`${probe()}---\nkind: Workflow\nname: p\nsteps: { a: { value: 1 } }`);
  const signed = documents.map((each) => ({ ...each, applier: { identity: "i", tokenId: each.kind } }));
  const { probes, appliers } = policiesOf(encodeConfig(signed.toReversed()));
  expect([probes.get("p").tokenId, appliers.get("p")]).toEqual(["Probe", "Workflow"]);
});

test.each([
  ["kind: Probe\nname: p", '1:1: this Probe has no "capability"'],
  ["kind: Probe\nname: p\ncapability: reach.ask", '3:13: capability is "reach.ask"; names under "reach." are'],
  [probe("every: 300"), "4:8: every is 300; add its unit"],
  [probe("every: 10ms"), '4:8: every is "10ms"; give from 1s'],
  [probe("timeout: 2d"), '4:10: timeout is "2d"; give 1d at most'],
  [probe('every: 5m\ncron: "@daily"'), '5:1: this Probe has both "every" and "cron"'],
  [probe("timeZone: UTC"), '4:1: "timeZone" means nothing without "cron"'],
  [probe('schedule: { cron: "@daily" }'), '4:1: "schedule" is not a field of a Probe; give "every" or "cron"'],
  [probe("checks: [output.ok]"), '4:1: "checks" is not a field of a Probe; did you mean "check"?'],
  [probe("check: outpt.ok"), '4:8: in `outpt.ok`, there is no variable "outpt"; did you mean "output"?'],
  [probe("check: output.n = 1"), "4:8: the expression `output.n = 1` is wrong"],
  [probe("check:"), "check is empty"],
  [probe('input: "<< schedule.time >>"'), '4:8: in `schedule.time`, schedule has no "time"'],
])("%j is refused", (text, problem) => {
  expect(applied(text).problems).toEqual([expect.stringContaining(problem)]);
});

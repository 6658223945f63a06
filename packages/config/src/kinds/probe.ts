import { reservedPrefix } from "@agent-reach/protocol";
import { checks } from "../fields/checks.ts";
import { template } from "../fields/expressions.ts";
import { described, type Field, refuse, type ValueOf } from "../fields/field.ts";
import { mapping, refusing } from "../fields/mapping.ts";
import { capability, name } from "../fields/scalars.ts";
import { duration } from "../fields/time.ts";
import { closed } from "../fields/uses.ts";
import type { Kind } from "./kind.ts";
import { cron, timeZone } from "./workflow/triggers.ts";

const leastEveryMs = 1000;
const dayMs = 86_400_000;

const probed: Field<string> = {
  ...capability,
  read(value, what, report) {
    const given = capability.read(value, what, report);
    if (!given?.startsWith(reservedPrefix)) return given;
    return refuse(value, what, `names under "${reservedPrefix}" are the mesh's own, and are not probed`, report);
  },
};

const timeout: Field<number> = {
  ...duration(1),
  read(value, what, report) {
    const ms = duration(1).read(value, what, report);
    return ms !== undefined && ms > dayMs ? refuse(value, what, "give 1d at most", report) : ms;
  },
};

const check = closed(["output", "input"], checks("`output` and `input`", "the probe"));

const misnamed = (field: string, ...others: string[]) =>
  refusing(others, `is not a field of a Probe; did you mean "${field}"?`);

const fields = mapping(
  {
    name: described("What profiles and alerts call it.", name),
    capability: described("Each live version of each agent that offers it is sent a task.", probed),
    input: described("The task's input, over `schedule.at`. By default null.", closed(["schedule"], template)),
    check: described("Each must hold. Without any, it is enough that the task succeeds.", {
      ...check,
      schema: { anyOf: [check.schema, check.schema.items] },
    }),
    every: described("The time between rounds. By default 5m.", duration(leastEveryMs)),
    cron: described("The times of the rounds, in place of `every`, as in a workflow's schedule.", cron),
    timeZone: described("An IANA name, for `cron`. By default UTC.", timeZone),
    timeout: described("How long the agent has.", timeout),
  },
  {
    required: ["name", "capability"],
    defaults: { timeout: 30_000 },
    apart: [["every", "cron"]],
    together: [["timeZone", "cron"]],
    refused: {
      ...misnamed("check", "checks", "expect", "assert", "output"),
      ...misnamed("every", "interval", "period"),
      ...misnamed("capability", "call"),
      schedule: 'is not a field of a Probe; give "every" or "cron" in its place',
      that: 'belongs under "check"; indent it there',
      message: 'belongs under "check", beside "that"; indent it there',
      agent: "is not a field of a Probe, which tests every agent that offers its capability; remove it",
      ...refusing(["maxAttempts", "retries"], "is not a field of a Probe, which has one attempt"),
    },
  },
);

export type ProbeSpec = ValueOf<typeof fields>;

export const probe: Kind<ProbeSpec> = {
  kind: "Probe",
  description: "A scheduled task with a check on its output, which marks a version of an agent as verified.",
  fields,
  namedBy: "name",
  references: ({ capability: name }) => (name === undefined ? [] : [{ to: "capability", name, path: ["capability"] }]),
};

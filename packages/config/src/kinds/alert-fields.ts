// The field of a Policy that says when its capability's alerts fire.
import { described, type Field, refuse } from "../fields/field.ts";
import { mapping } from "../fields/mapping.ts";
import { percentage, wholeNumber } from "../fields/scalars.ts";
import { duration } from "../fields/time.ts";

/** `off` is false to YAML 1.1, so a file that another tool has saved may say either. */
function orOff<T>(field: Field<T>): Field<T | false> {
  return {
    read(value, what, report) {
      const word = value.type === "string" || value.type === "boolean" ? value.text.trim() : "";
      if (/^(off|false|no|never)$/i.test(word)) return false;
      if (!/^(on|true|yes)$/i.test(word)) return field.read(value, what, report);
      return refuse(value, what, "alerts are on already, so leave it out, or give a threshold or off", report);
    },
    write: (value) => (value === false ? "off" : field.write(value)),
    schema: { oneOf: [field.schema, { enum: ["off", false] }] },
  };
}

export const alerts = orOff(
  mapping(
    {
      failures: described("The share of its tasks that may fail. By default 5%.", orOff(percentage)),
      p95: described("The time within which 95% of its attempts should end. By default 5m.", orOff(duration(1))),
      backlog: described("The tasks that may be queued. By default 1000.", orOff(wholeNumber(1, 1_000_000_000))),
      noAgent: described("How long its work may find no agent. By default 5m.", orOff(duration(1))),
      untaken: described("How long a task may stay queued. By default 15m.", orOff(duration(1))),
    },
    { refused: { latency: 'is not a field; the threshold of that alert is "p95"' } },
  ),
);

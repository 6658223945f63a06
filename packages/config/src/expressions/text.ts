import { ReachError } from "@agent-reach/protocol";
import { CostExceeded, type Meter } from "./cost.ts";
import { Fault } from "./fault.ts";
import { toJson } from "./json.ts";
import { kindOf } from "./values.ts";

/** Writing JSON takes a call for each member, where most work on text takes one for all. */
const jsonCharactersPerUnit = 2;

/** A value within a text: a string as it is, a time as CEL writes it, and anything else as JSON. */
export function textOf(value: unknown, meter: Meter): string {
  if (typeof value === "string") {
    meter.spendOnText(value.length);
    return value;
  }
  meter.spend(10);
  if (value instanceof Date) return value.toISOString().replace(".000Z", "Z");
  if (kindOf(value) === "duration") return `${value}`;
  if (kindOf(value) === "optional") throw new Fault("an optional value has no text; add .orValue(...)");
  try {
    const { text, attachments } = toJson(value, "the value", meter.left * jsonCharactersPerUnit);
    meter.spend(text.length / jsonCharactersPerUnit);
    if (attachments.length === 0) return text;
  } catch (error) {
    throw error instanceof ReachError ? new CostExceeded() : error;
  }
  throw new Fault("an attachment cannot be put into text; hand it on as a value of its own");
}

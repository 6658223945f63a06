import { compileTopicPattern, messageOf } from "@agent-reach/protocol";
import { Cron } from "croner";
import { expression, template } from "../../fields/expressions.ts";
import { described, type Field, refuse, textOf } from "../../fields/field.ts";
import { mapping } from "../../fields/mapping.ts";
import { name } from "../../fields/scalars.ts";
import { closed } from "../../fields/uses.ts";
import { nearest } from "../../source/problems.ts";

const maxCronLength = 256;

export const cron: Field<string> = {
  read(value, what, report) {
    const text = textOf(value).replace(/\s+/g, " ");
    const count = text.split(" ").length;
    if (text.length > maxCronLength || !(count === 5 || count === 6 || /^@\w+$/.test(text)) || text.includes(":")) {
      const advice = 'give minute, hour, day of the month, month and day of the week, in quotes: "30 7 * * MON-FRI"';
      return refuse(value, what, advice, report);
    }
    try {
      if (new Cron(text, { timezone: "UTC" }).nextRun(new Date(0))) return text;
      return refuse(value, what, "there is no such day, so it would never be due", report);
    } catch (error) {
      return refuse(value, what, messageOf(error).replace(/^CronPattern: /, ""), report);
    }
  },
  write: (text) => JSON.stringify(text),
  schema: { type: "string", examples: ["30 7 * * MON-FRI"] },
};

const zoneAdvice = "give an IANA name, such as Europe/Berlin or UTC";

export const timeZone: Field<string> = {
  ...name,
  read(value, what, report) {
    const text = textOf(value);
    // An abbreviation may stand for an unexpected place: BST would be Dhaka.
    if (/^[a-z]{3,4}$/i.test(text) && !/^(utc|gmt)$/i.test(text)) {
      return refuse(value, what, zoneAdvice, report);
    }
    try {
      const known = new Intl.DateTimeFormat("en", { timeZone: text }).resolvedOptions().timeZone;
      // It also gives older names for some, such as Asia/Calcutta.
      return known.toLowerCase() === text.toLowerCase() ? known : text;
    } catch {
      const zones = Intl.supportedValuesOf("timeZone");
      const city = `/${text.toLowerCase().replaceAll(" ", "_")}`;
      const near = zones.find((zone) => zone.toLowerCase().endsWith(city)) ?? nearest(text, zones);
      return refuse(value, what, near ? `did you mean "${near}"?` : zoneAdvice, report);
    }
  },
};

const topic: Field<string> = {
  ...name,
  read(value, what, report) {
    const pattern = name.read(value, what, report);
    try {
      if (pattern !== undefined) compileTopicPattern(pattern);
    } catch (error) {
      return report(value.at, messageOf(error));
    }
    return pattern;
  },
};

export const schedule = closed(
  ["schedule"],
  mapping(
    {
      cron: described(
        "Minute, hour, day of the month, month and day of the week. A sixth field in front gives seconds.",
        cron,
      ),
      timeZone: described("An IANA name.", timeZone),
      input: described("The run's input, over `schedule.at`. By default null.", template),
    },
    { required: ["cron"], defaults: { timeZone: "UTC" } },
  ),
);

export const notice = closed(
  ["notice"],
  mapping(
    {
      topic: described("A topic, or a pattern such as `code.*`.", topic),
      if: described("Which notices start a run, over `notice`. By default all.", expression),
      input: described("The run's input, over `notice`. By default its `data`.", template),
    },
    { required: ["topic"] },
  ),
);

import { expression, template, textTemplate } from "../../fields/expressions.ts";
import { described, type Field, type ValueOf } from "../../fields/field.ts";
import { entryOf, mapping } from "../../fields/mapping.ts";
import { capability, wholeNumber } from "../../fields/scalars.ts";
import { duration } from "../../fields/time.ts";
import { checkField, closed, complain, reportUnbound, type Use, unbound } from "../../fields/uses.ts";
import type { Report } from "../../source/problems.ts";
import type { Value } from "../../source/tree.ts";
import { requestFields, taskFields } from "./http.ts";
import { headerName } from "./http-values.ts";

/** The wait before each poll is a child task, which stays in the store until its parent ends. */
const maxPolls = 10_000;

const fieldsOf = new Map([
  ["accepted", ["headers", "body"]],
  ["failure", ["reason", "body"]],
  ["task", taskFields],
]);

/** A field whose expressions have these variables and no others. */
function seeing<F extends Field<unknown>>(variables: readonly string[], field: F): F {
  const read: Field<unknown>["read"] = (value, what, report, uses: Use[] = []) => {
    const found = field.read(value, what, report, uses);
    for (const use of uses) {
      const known = fieldsOf.get(use.path[0] as string);
      if (known) checkField(use, 1, known, report);
    }
    return found;
  };
  return closed(variables, { ...field, read });
}

const poll = mapping(
  {
    url: described("Where the status is, as the 202 gives it. By default its Location header.", textTemplate),
    ...requestFields,
    method: described("By default GET.", requestFields.method),
    interval: described("Between polls. By default 2s, or a thousandth of the timeout if that is longer.", duration(1)),
  },
  { mayBeEmpty: true, apart: [["url", "path"]], refused: besides("poll") },
);

const callback = mapping(
  { header: described("The request's header that carries the URL. By default Callback-Url.", headerName) },
  {
    mayBeEmpty: true,
    refused: { ...besides("callback"), url: "is made by the mesh for each task; set REACH_GATEWAY_URL for its start" },
  },
);

function besides(field: string): Record<string, string> {
  const why = `belongs beside "${field}", not under it`;
  return { succeeded: why, failed: why, timeout: why };
}

const recourse = seeing(
  ["input", "accepted", "failure"],
  mapping(
    {
      call: described("A capability, which runs as a child with the rights of the action's caller.", capability),
      input: described("By default the action's input.", template),
      if: described("Whether it is called. By default it is.", expression),
    },
    { required: ["call"] },
  ),
);

const condition = closed(["status", "headers", "body"], expression);

const fields = mapping(
  {
    poll: described(
      "Asks the target for the status. {} follows the Location.",
      seeing(["input", "task", "accepted"], poll),
    ),
    callback: described("Gives the target a URL to post the status to. {} takes the defaults.", callback),
    succeeded: described("Which status is a success. With only a callback, by default any but a failure.", condition),
    failed: described("Which status is a refusal. By default none is.", condition),
    timeout: described("From the 202 to the verdict. By default 10m.", duration(1)),
    retries: described(
      "How often the request is sent again after a refusal or, if the action is idempotent, a timeout. By default 0.",
      wholeNumber(0, 20),
    ),
    compensate: described("Undoes the request once no retry is left.", recourse),
    fallback: described("Gives the task's output once no retry is left, and after `compensate`.", recourse),
  },
  {
    some: { of: ["poll", "callback"], count: "at least one" },
    defaults: { timeout: 10 * 60_000, retries: 0 },
    refused: { interval: 'belongs under "poll"; indent it there' },
  },
);

export type ConfirmSpec = ValueOf<typeof fields>;
export type PollSpec = ValueOf<typeof poll>;
export type Recourse = ValueOf<typeof recourse>;

function checkPolling({ poll, succeeded, timeout }: ConfirmSpec, value: Value, report: Report): void {
  if (!poll) return;
  const at = entryOf(value, "poll")?.at ?? value.at;
  if (succeeded === undefined && !entryOf(value, "succeeded")) {
    report(at, `"poll" needs "succeeded" beside it, such as body.state == 'done', or status == 200`);
  }
  if (poll.interval === undefined) return;
  if (timeout / poll.interval > maxPolls) {
    report(at, `that would be over ${maxPolls} polls; give a longer "interval" or a shorter "timeout"`);
  }
}

export const confirm: Field<ConfirmSpec> = {
  ...fields,
  read(value, what, report, uses) {
    const spec = fields.read(value, what, report, uses);
    if (spec) checkPolling(spec, value, report);
    return spec;
  },
};

/** Reports the variables that an action's request names and nothing provides. */
export function checkRequestUses(uses: readonly Use[], action: Value, report: Report): void {
  const given = entryOf(action, "confirm")?.value;
  const provided = given && entryOf(given, "callback") ? ["callbackUrl"] : [];
  for (const use of unbound(uses, provided, report)) {
    if (use.path[0] !== "callbackUrl") reportUnbound([use], report);
    else if (!use.mistake)
      complain(use, 'there is a callbackUrl only with "callback" under "confirm"; add that', report);
  }
}

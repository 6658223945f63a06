// What a probe's final task says of the agent.
import { fromJson, holds, preview, renderText } from "@agent-reach/config/expressions";
import type { Probe } from "@agent-reach/config/policies";
import { messageOf, shortened, unpackPayload } from "@agent-reach/protocol";
import type { TaskRecord } from "../task/record.ts";

export interface Verdict {
  passed: boolean;
  message: string;
}

const maxMessageBytes = 1024;

const failed = (message: string): Verdict => ({ passed: false, message: shortened(message, maxMessageBytes) });

/** Undefined if it says nothing, since the version that it was meant for was not put to the test. */
export function verdictOn(record: TaskRecord, probe: Probe, input: string, output?: string): Verdict | undefined {
  const { error, attempts, state } = record;
  const ran = attempts.filter(({ unstarted }) => !unstarted);
  // A version that came after the submit can match its selector.
  if (ran.some(({ version, agentVersion = version }) => agentVersion !== record.probe?.agentVersion)) return undefined;
  if (output !== undefined) return checked(probe, input, output);
  if (error?.reason === "INVALID_INPUT") return failed(`the agent refuses the probe's input: ${error.message}`);
  const outcome = ran.at(-1)?.outcome;
  if (outcome === "failed") return failed(`the task failed with ${error?.reason}: ${error?.message}`);
  if (state === "canceled" || (outcome !== "timed_out" && outcome !== "parked")) return undefined;
  const { deadline = 0, endedAt = 0, timeoutMs = 0 } = record;
  if (endedAt < deadline) return outcome === "timed_out" ? failed(`it timed out: ${error?.message}`) : undefined;
  // One that waited long for a slot has not had its time.
  const takenMs = endedAt - (ran.find((each) => each.outcome === outcome)?.startedAt ?? endedAt);
  return takenMs >= timeoutMs ? failed(`it timed out: there was no output after ${takenMs} ms`) : undefined;
}

function checked({ checks }: Probe, input: string, output: string): Verdict {
  if (checks.length === 0) return { passed: true, message: "" };
  const { body } = unpackPayload(output);
  if (body.case !== "json") {
    return failed("the check cannot be evaluated: the output is too large to travel inline; probe with less input");
  }
  const scope = { input: fromJson(input), output: fromJson(body.value) };
  try {
    const broken = checks.find(({ that }) => !holds(that, scope));
    if (!broken) return { passed: true, message: "" };
    const why = broken.message ? renderText(broken.message, scope) : `the output is ${preview(scope.output)}`;
    return failed(`the check \`${broken.that}\` does not hold: ${why}`);
  } catch (error) {
    return failed(`the check cannot be evaluated: ${messageOf(error)}`);
  }
}

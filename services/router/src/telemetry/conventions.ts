// The names of spans and their attributes. Those in `gen_ai` follow OpenTelemetry's GenAI conventions, which are not
// stable yet, and so stand in this file alone.
import { bridgeAgent, builtIn, type FailureData, orchestratorAgent } from "@agent-reach/protocol";
import type { Attributes } from "@opentelemetry/api";
import { attemptsEnded } from "../rules/parking/folding.ts";
import { askedFor, type EndedAttempt, type TaskRecord } from "../task/record.ts";
import { marksFailure, stepNameOf } from "./steps.ts";

export interface Description {
  name: string;
  kind: "INTERNAL" | "SERVER" | "CLIENT";
  /** Those that are undefined are left out. */
  attributes: Attributes;
}

const builtInNames = new Map<string, string>([
  [builtIn.step, "step"],
  [builtIn.sleep, "sleep"],
  [builtIn.ask, "ask"],
  [builtIn.callback, "callback"],
]);

/** On every span, so that a search for a task finds them all. */
export function commonAttributes(namespace: string, { id }: TaskRecord, error: FailureData | undefined): Attributes {
  return {
    "reach.namespace": namespace,
    "reach.task.id": id,
    "error.type": error?.reason,
    "reach.error.code": error?.code || undefined,
  };
}

export function payloadAttributes(input: string | undefined, output: string | undefined): Attributes {
  return { "reach.task.input": input, "reach.task.output": output };
}

/** It has no usage, which whatever adds up a trace would then count twice. */
export function describeTask(record: TaskRecord): Description {
  const capability = askedFor(record);
  const builtInName = builtInNames.get(capability);
  const labels = Object.entries(record.labels ?? {}).map(([name, value]) => [`reach.label.${name}`, value]);
  const step = stepNameOf(record);
  const suffix = step === undefined ? "" : builtInName ? ` ${step}` : ` (${step})`;
  return {
    name: (builtInName ?? `task ${capability}`) + suffix,
    kind: builtInName ? "INTERNAL" : "SERVER",
    attributes: {
      "reach.capability": capability,
      "reach.caller": record.caller,
      "reach.task.state": marksFailure(record) ? "failed" : record.state,
      "reach.task.attempts": attemptsEnded(record),
      "reach.task.key": record.key,
      "reach.task.retry_of": record.retryOf,
      "reach.task.result_of": record.cachedFrom ?? record.reusedFrom,
      ...Object.fromEntries(labels),
    },
  };
}

export function describeWait(record: TaskRecord, reason: string): Description {
  const attributes = { "reach.capability": askedFor(record), "reach.wait.reason": reason };
  return { name: `wait ${reason}`, kind: "INTERNAL", attributes };
}

/** Of the record's last attempt, which was at this capability. */
export function describeAttempt(record: TaskRecord, attempt: EndedAttempt, capability: string): Description {
  const { operation, subject, kind, own } = operationOf(record, attempt, capability);
  return {
    name: `${operation} ${subject}`,
    kind,
    attributes: {
      "gen_ai.operation.name": operation,
      ...own,
      "gen_ai.conversation.id": record.session,
      "gen_ai.usage.input_tokens": attempt.usage?.inputTokens,
      "gen_ai.usage.output_tokens": attempt.usage?.outputTokens,
      "reach.usage.cost": attempt.usage?.cost,
      "reach.capability": capability,
      "reach.instance": attempt.instance,
      "reach.attempt.number": attemptsEnded(record),
      "reach.attempt.outcome": attempt.outcome,
    },
  };
}

function operationOf(
  { id, requestId = id }: TaskRecord,
  { agent, version, agentVersion = version }: EndedAttempt,
  capability: string,
): { operation: string; subject: string; kind: Description["kind"]; own: Attributes } {
  if (agent === orchestratorAgent) {
    const own = { "gen_ai.workflow.name": capability };
    return { operation: "invoke_workflow", subject: capability, kind: "INTERNAL", own };
  }
  if (agent === bridgeAgent) {
    const own = { "gen_ai.tool.name": capability, "gen_ai.tool.type": "extension", "gen_ai.tool.call.id": requestId };
    return { operation: "execute_tool", subject: capability, kind: "INTERNAL", own };
  }
  const own = {
    "gen_ai.provider.name": "agent_reach",
    "gen_ai.agent.name": agent,
    "gen_ai.agent.version": agentVersion,
  };
  return { operation: "invoke_agent", subject: agent, kind: "CLIENT", own };
}

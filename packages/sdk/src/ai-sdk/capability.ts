import type { Agent, StepResult, ToolSet } from "ai";
import type { CapabilityDefinition } from "../agent/definition.ts";
import { PermanentError } from "../agent/failure.ts";
import type { Task } from "../agent/task.ts";
import { currentTask } from "../connection/current-task.ts";
import type { Mesh } from "../mesh.ts";
import { anything, callback, checkOptions, integer, mistyped, type Rules } from "../values/options.ts";
import type { Usage } from "../values/usage.ts";
import { rateLimitOf } from "./rate-limit.ts";
import { throwIfHalted } from "./tools.ts";

// biome-ignore lint/suspicious/noExplicitAny: an Agent is invariant in its tools and its output
type AnyAgent = Agent<never, any, any>;

/** With no `input` the capability takes `{ prompt }`, and with no `output` it gives `{ text }`. */
export interface AgentCapabilityOptions extends Omit<CapabilityDefinition, "handler"> {
  /** How many times one attempt may call a model; 20 by default. */
  maxRounds?: number | undefined;
  /** How much of the task's context goes into the prompt; 4,000 by default, and 0 for none. */
  contextTokens?: number | undefined;
  /** The price of one model call, from its tokens. */
  cost?: ((usage: Omit<Usage, "cost">) => number) | undefined;
}

const rules: Rules<AgentCapabilityOptions> = {
  maxRounds: integer(1, 2 ** 31 - 1),
  contextTokens: integer(0, 2 ** 31 - 1),
  cost: callback,
  // `serve` checks these.
  description: anything,
  examples: anything,
  version: anything,
  idempotent: anything,
  confidence: anything,
  input: anything,
  output: anything,
};

/** An agent, such as a `ToolLoopAgent`, as a capability to serve on `mesh`; or a function that gives one for each task. */
export function asCapability(
  mesh: Mesh,
  agent: AnyAgent | ((task: Task) => AnyAgent | PromiseLike<AnyAgent>),
  options: AgentCapabilityOptions = {},
): CapabilityDefinition {
  if (!mesh?.context) throw mistyped("the first argument of asCapability", mesh, "the mesh that will serve it");
  if (typeof agent !== "function") checked(agent);
  checkOptions("asCapability", options, rules);
  const { maxRounds = 20, contextTokens = 4000, cost, input: ownInput, output: ownOutput, ...described } = options;

  /** The context is other agents' words, so it goes in with the request, and never among the instructions. */
  async function promptFor(input: { prompt: string }, { context }: Task): Promise<string> {
    const request = ownInput === undefined ? input.prompt : JSON.stringify(input);
    if (!context || context.hidden || contextTokens === 0) return request;
    return `${(await mesh.context.assemble(context.id, { maxTokens: contextTokens })).text}\n\n${request}`;
  }

  async function handler(input: { prompt: string }, task: Task): Promise<unknown> {
    // Parking would start the loop again, and a model that then asks in other words starts another slow child, and is
    // parked again, for ever.
    const release = currentTask(mesh.namespace)?.beginErrand();
    try {
      const own = checked(typeof agent === "function" ? await agent(task) : agent);
      const result = await converse(own, await promptFor(input, task), task, { maxRounds, cost });
      return ownOutput === undefined ? { text: await result.text } : await result.output;
    } finally {
      release?.();
    }
  }

  return {
    ...described,
    input: ownInput ?? oneText("prompt", "What is asked, in words."),
    output: ownOutput ?? oneText("text", "The answer."),
    handler,
  };
}

async function converse(
  agent: AnyAgent,
  prompt: string,
  task: Task,
  { maxRounds, cost }: { maxRounds: number; cost: AgentCapabilityOptions["cost"] },
): Promise<Awaited<ReturnType<AnyAgent["stream"]>>> {
  // The AI SDK ignores what a callback throws, so only its signal can end the loop.
  const halt = new AbortController();
  const abortSignal = AbortSignal.any([task.signal, halt.signal]);
  let rounds = 0;

  function endRound(step: StepResult<ToolSet>): void {
    const { inputTokens = 0, outputTokens = 0 } = step.usage;
    task.usage({ inputTokens, outputTokens, cost: cost?.({ inputTokens, outputTokens }) });
    throwIfHalted({ steps: [step] });
    if (++rounds < maxRounds || !callsOwnTools(step)) return;
    const message = `the agent has not finished after ${maxRounds} calls of its model; ask for less, or raise maxRounds`;
    throw new PermanentError(message, { code: "MAX_ROUNDS", details: { maxRounds } });
  }

  function onStepFinish(step: StepResult<ToolSet>): void {
    try {
      endRound(step);
    } catch (error) {
      halt.abort(error);
    }
  }

  try {
    const result = await agent.stream({ prompt, abortSignal, onStepFinish });
    let round = 0;
    for await (const part of result.fullStream) {
      if (part.type === "start-step") task.progress({ round: ++round });
      else if (part.type === "text-delta") task.emit(part.text);
      else if (part.type === "error") throw part.error;
      else if (part.type === "abort") throw new Error(`the agent was aborted: ${part.reason}`);
      else if (part.type === "tool-approval-request") throw unapproved(part.toolCall.toolName);
    }
    abortSignal.throwIfAborted();
    const steps = await result.steps;
    const last = steps.at(-1);
    if (last && callsOwnTools(last)) throw cutOff(last, steps.length);
    return result;
  } catch (error) {
    // Whatever came first stands, and the loop goes no further.
    halt.abort(rateLimitOf(error) ?? error);
    throw abortSignal.reason;
  }
}

/** If so, the model has not answered, and is waiting for their results. */
function callsOwnTools({ toolCalls }: StepResult<ToolSet>): boolean {
  return toolCalls.some((call) => !call.providerExecuted);
}

function cutOff({ toolCalls, content }: StepResult<ToolSet>, rounds: number): PermanentError {
  const ran = new Set(
    content.flatMap((part) => (part.type === "tool-result" || part.type === "tool-error" ? [part.toolCallId] : [])),
  );
  const unrun = toolCalls.find((call) => !call.providerExecuted && !ran.has(call.toolCallId));
  const message = unrun
    ? `the agent stopped with no answer at the tool "${unrun.toolName}", which did not run; give it an execute function`
    : `the agent's own stopWhen, 20 steps by default, ended it with no answer after ${rounds} calls of its model; ` +
      "give the agent stopWhen: () => false, so that maxRounds alone bounds it";
  return new PermanentError(message, { code: "INTERRUPTED" });
}

function unapproved(tool: string): PermanentError {
  const message = `the tool "${tool}" needs approval, and nothing can give it here; ask with task.ask in the tool`;
  return new PermanentError(message, { code: "INTERRUPTED" });
}

function checked(agent: AnyAgent): AnyAgent {
  if (typeof agent?.stream === "function") return agent;
  throw mistyped("the agent of asCapability", agent, "an Agent of the AI SDK, or a function that gives one");
}

function oneText(name: string, description: string): Record<string, unknown> {
  return { type: "object", properties: { [name]: { type: "string", description } }, required: [name] };
}

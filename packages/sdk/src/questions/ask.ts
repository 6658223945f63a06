import { createHash } from "node:crypto";
import { builtIn, maxAudience, maxDurationMs, ReachError } from "@agent-reach/protocol";
import { applySchema, isStandard, jsonSchemaOf, type Schema, type StandardSchema } from "../agent/schema.ts";
import type { Caller } from "../caller/caller.ts";
import { isRefusal, quietly } from "../caller/pending.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import { JsonText, writeJson } from "../values/json.ts";
import {
  abortSignal,
  anything,
  checkOptions,
  isRecord,
  listOf,
  milliseconds,
  name,
  type Rules,
  rule,
  text,
} from "../values/options.ts";

export interface AskOptions<Given extends Schema | undefined = Schema | undefined> {
  /** What an answer must fit: a Zod schema or a JSON Schema. Without it, any JSON will do. */
  schema?: Given;
  /** The identities that may answer. Without them, anybody may. */
  approvers?: readonly string[] | undefined;
  /** After this long it gives `default`, or else fails with `TIMED_OUT`. Without it, the question stays open. */
  timeoutMs?: number | undefined;
  default?: Given extends StandardSchema<infer Input, unknown> ? Input | undefined : unknown;
  /** Names the question within its task, so that a handler that runs again rejoins it. */
  key?: string | undefined;
  /** Aborting it withdraws the question. */
  signal?: AbortSignal | undefined;
}

export interface Answer<Value = unknown> {
  value: Value;
  /** Who answered: "reach.timeout" if the value is the default. */
  by: string;
  at: Date;
}

export type AnswerTo<Given> = Answer<Given extends StandardSchema<unknown, infer Output> ? Output : unknown>;

const askRules: Rules<AskOptions> = {
  schema: rule("a Zod schema or a JSON Schema", (value) => isRecord(value) || isStandard(value)),
  approvers: listOf(name, maxAudience),
  timeoutMs: milliseconds(1, maxDurationMs),
  default: anything,
  key: name,
  signal: abortSignal,
};

const valueMark = ',"value":';

/** The question is a child of `task`, if there is one. On a verbatim mesh the value is `JsonText`, and no Zod schema reshapes it. */
export function ask(
  caller: Pick<Caller, "call">,
  task: CurrentTask | undefined,
  question: string,
  options: AskOptions = {},
): Promise<Answer> {
  const answer = askUntilFit(caller, question, options, task).catch((error) => {
    if (isRefusal(error)) task?.blameChild(error);
    throw error;
  });
  return quietly(answer);
}

/** The router checks all that JSON Schema can say. An answer that only a Zod refinement refuses is asked for again. */
async function askUntilFit(
  caller: Pick<Caller, "call">,
  question: string,
  options: AskOptions,
  task: CurrentTask | undefined,
): Promise<Answer> {
  text("the question", question);
  checkOptions("ask", options, askRules);
  const { schema, key, signal } = options;
  const request = requestOf(options);
  const zod = isStandard(schema) ? schema : undefined;
  if (zod && request.defaultJson !== undefined) {
    const checked = await applySchema(zod, JSON.parse(request.defaultJson), "input", "default");
    if (checked instanceof ReachError) throw new ReachError("INVALID_ARGUMENT", checked.message);
  }
  for (let [round, wording] = [1, question]; ; round++) {
    const input = { question: wording, ...request };
    const answer = answerIn(await caller.call(builtIn.ask, input, { key: keyOf(key, round), signal }, task));
    if (!zod) return answer;
    const verbatim = answer.value instanceof JsonText ? answer.value : undefined;
    const checked = await applySchema(zod, verbatim ? JSON.parse(verbatim.text) : answer.value, "input", "answer");
    if (!(checked instanceof ReachError)) return { ...answer, value: verbatim ?? checked.value };
    wording = `${question}\n\n(Asked again, since ${checked.message})`;
  }
}

function requestOf({ schema, approvers, timeoutMs, default: fallback }: AskOptions) {
  return {
    schema: jsonSchemaOf("the question's schema", schema, "input"),
    approvers,
    timeoutMs: timeoutMs && Math.ceil(timeoutMs),
    defaultJson:
      fallback === undefined
        ? undefined
        : writeJson("the default", fallback, Number.POSITIVE_INFINITY, "INVALID_ARGUMENT"),
  };
}

function keyOf(key: string | undefined, round: number): string | undefined {
  return key === undefined || round === 1 ? key : `${createHash("sha256").update(key).digest("hex")}#${round}`;
}

function answerIn(output: unknown): Answer {
  if (!(output instanceof JsonText)) {
    const { value, by, at } = output as { value: unknown; by: string; at: string };
    return { value, by, at: new Date(at) };
  }
  // The value comes last, and no string before it can hold the mark, whose quotes would be escaped there.
  const end = output.text.indexOf(valueMark);
  const facts = answerIn(JSON.parse(`${output.text.slice(0, end)}}`));
  return { ...facts, value: new JsonText(output.text.slice(end + valueMark.length, -1)) };
}

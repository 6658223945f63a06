import { fstatSync } from "node:fs";
import { type Delivery, deliveries, maxAttemptsLimit, type Priority, priorities } from "@agent-reach/protocol";
import type { TaskOptions } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import type { ClientFlags } from "../define-command.ts";
import { addFileFlags, type FileFlags, readValue } from "../files/send.ts";
import { printable, printableJson } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { budgetAmount } from "./budget-flags.ts";
import { collect, collectLabel, collectList, oneOf, parseDuration, parseTimeout, wholeNumber } from "./flag-values.ts";

export interface TaskFlags extends ClientFlags, FileFlags {
  agent?: string;
  instance?: string;
  agentTag?: string[];
  version?: string;
  session?: string;
  priority?: Priority;
  delay?: number;
  dependsOn?: string[];
  orderingKey?: string;
  delivery?: Delivery;
  idempotencyKey?: string;
  maxAttempts?: number;
  backoff?: number;
  timeout?: number;
  idleTimeout?: number;
  totalTimeout?: number;
  context?: string;
  project?: string;
  label?: Record<string, string>;
  budgetTokens?: number;
  budgetCost?: number;
  budgetTasks?: number;
  allow?: string[];
  onComplete?: string;
  webhook?: string;
}

/** The arguments and flags that describe a task, which `call` and `submit` share. */
export function addTaskFlags(command: Command): Command {
  command
    .argument("<capability>", "what to ask for")
    .argument("[input]", "JSON, @file, or - for stdin; if left out, null, or {} where an object is needed");
  return addSharedTaskFlags(addFileFlags(command)).option(
    "--idempotency-key <key>",
    "the same key gives the earlier task, and starts no other",
  );
}

/** Those that many tasks can have in common. */
export function addSharedTaskFlags(command: Command, spender = "its tree"): Command {
  return command
    .optionsGroup("Task options:")
    .option("--agent <name>", "only this agent may take it")
    .option("--instance <id>", "only this instance may take it")
    .option("--agent-tag <tag>", "only an agent with this tag may take it (repeatable)", collect)
    .option("--version <range>", "a semver range on the capability's version")
    .option("--session <name>", "tasks with the same name go to one instance, while that lives")
    .option("--priority <level>", priorities.join(", "), oneOf(priorities))
    .option("--delay <duration>", "wait this long before it is queued, such as 5s", parseDuration)
    .option("--depends-on <task-id>", "a task that must succeed first (repeatable)", collect)
    .option("--ordering-key <key>", "tasks with the same key run one at a time, in order")
    .option("--delivery <mode>", deliveries.join(", "), oneOf(deliveries))
    .option("--max-attempts <number>", "give up after this many attempts", wholeNumber(1, maxAttemptsLimit))
    .option("--backoff <duration>", "the wait before the second attempt, which then doubles", parseDuration)
    .option("--timeout <duration>", "bound an attempt's running time", parseTimeout)
    .option("--idle-timeout <duration>", "bound an attempt's time with no progress or delta", parseTimeout)
    .option("--total-timeout <duration>", "bound the whole task", parseTimeout)
    .option("--context <entry-id>", "the context entry that it carries")
    .option("--project <name>", "the project of the entries that it and its children write")
    .option("--label <key=value>", "a label to find it by (repeatable)", collectLabel)
    .option("--budget-tokens <number>", `start no task once ${spender} has used this many`, budgetAmount("tokens"))
    .option("--budget-cost <number>", `start no task once ${spender} has cost this much`, budgetAmount("cost"))
    .option("--budget-tasks <number>", `the most tasks that ${spender} may have`, budgetAmount("tasks"))
    .option("--allow <pattern>", 'all that its tree may call (repeatable, or with commas; "" for nothing)', collectList)
    .option("--on-complete <capability>", "call this with the outcome when it has ended")
    .option("--webhook <url>", "post the outcome there, signed, when it has ended");
}

export async function readTask(
  input: string | undefined,
  flags: TaskFlags,
): Promise<{ input: JsonText | string | undefined; options: TaskOptions }> {
  const value = await readValue("the input", input, flags);
  const leftOut = input === undefined && flags.file === undefined;
  if (leftOut && fstatSync(0).isFIFO()) note('reach: no input was given; to read it from stdin, give "-"');
  return {
    input: leftOut ? undefined : value,
    options: { ...sharedTaskOptions(flags), idempotencyKey: flags.idempotencyKey },
  };
}

export function sharedTaskOptions(flags: TaskFlags): TaskOptions {
  const { agent, instance, version, priority, dependsOn, orderingKey, delivery, maxAttempts, context } = flags;
  const budget = { tokens: flags.budgetTokens, cost: flags.budgetCost, tasks: flags.budgetTasks };
  return {
    agent,
    instance,
    agentTags: flags.agentTag,
    version,
    session: flags.session,
    priority,
    delayMs: flags.delay,
    dependsOn,
    orderingKey,
    delivery,
    maxAttempts,
    backoffMs: flags.backoff,
    timeoutMs: flags.timeout,
    idleTimeoutMs: flags.idleTimeout,
    totalTimeoutMs: flags.totalTimeout,
    context,
    project: flags.project,
    labels: flags.label,
    budget: Object.values(budget).some((limit) => limit !== undefined) ? budget : undefined,
    allow: flags.allow,
    onComplete: flags.onComplete,
    webhook: flags.webhook,
  };
}

/** On stderr, so that stdout is the same as it was the first time. */
export function noteDuplicate(id: string, { json }: ClientFlags): void {
  if (json) note(printableJson(JSON.stringify({ id, duplicate: true })));
  else note(`reach: a duplicate; the idempotency key belongs to task ${printable(id)}, so no other was started`);
}

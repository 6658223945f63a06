import { fstatSync } from "node:fs";
import { maxAttemptsLimit } from "@agent-reach/protocol";
import type { TaskOptions } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import type { ClientFlags } from "../define-command.ts";
import { note } from "../output/streams.ts";
import { collect, collectLabel, parseDuration, parseTimeout, wholeNumber } from "./flag-values.ts";
import { readJson } from "./read-json.ts";

export interface TaskFlags extends ClientFlags {
  agent?: string;
  instance?: string;
  agentTag?: string[];
  version?: string;
  delay?: number;
  maxAttempts?: number;
  backoff?: number;
  timeout?: number;
  idleTimeout?: number;
  totalTimeout?: number;
  context?: string;
  label?: Record<string, string>;
}

/** The arguments and flags that describe a task, which `call` and `submit` share. */
export function addTaskFlags(command: Command): Command {
  return command
    .argument("<capability>", "what to ask for")
    .argument("[input]", "JSON, @file, or - for stdin; null if left out")
    .optionsGroup("Task options:")
    .option("--agent <name>", "only this agent may take it")
    .option("--instance <id>", "only this instance may take it")
    .option("--agent-tag <tag>", "only an agent with this tag may take it (repeatable)", collect)
    .option("--version <range>", "a semver range on the capability's version")
    .option("--delay <duration>", "wait this long before it is queued, such as 5s", parseDuration)
    .option("--max-attempts <number>", "give up after this many attempts", wholeNumber(1, maxAttemptsLimit))
    .option("--backoff <duration>", "the wait before the second attempt, which then doubles", parseDuration)
    .option("--timeout <duration>", "bound an attempt's running time", parseTimeout)
    .option("--idle-timeout <duration>", "bound an attempt's time with no progress or delta", parseTimeout)
    .option("--total-timeout <duration>", "bound the whole task", parseTimeout)
    .option("--context <entry-id>", "the context entry that it carries")
    .option("--label <key=value>", "a label to find it by (repeatable)", collectLabel);
}

export async function readTask(
  input: string | undefined,
  flags: TaskFlags,
): Promise<{ input: JsonText; options: TaskOptions }> {
  const { agent, instance, version, maxAttempts, context } = flags;
  if (input === undefined && fstatSync(0).isFIFO()) note('reach: the input is null; to read it from stdin, give "-"');
  return {
    input: new JsonText(await readJson("the input", input ?? "null")),
    options: {
      agent,
      instance,
      agentTags: flags.agentTag,
      version,
      delayMs: flags.delay,
      maxAttempts,
      backoffMs: flags.backoff,
      timeoutMs: flags.timeout,
      idleTimeoutMs: flags.idleTimeout,
      totalTimeoutMs: flags.totalTimeout,
      context,
      labels: flags.label,
    },
  };
}

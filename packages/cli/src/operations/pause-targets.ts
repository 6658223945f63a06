import { shellWord } from "@agent-reach/protocol";
import type { PauseTarget } from "@agent-reach/sdk";
import type { Command } from "commander";
import type { ClientFlags } from "../define-command.ts";
import { printable } from "../output/printable.ts";

export interface TargetFlags extends ClientFlags {
  capability?: string;
  agent?: string;
  trace?: string;
  everything?: true;
}

/** A bare word is let through, so that `targetOf` can say how to name a target. */
export function addTargetFlags(command: Command): Command {
  return command
    .option("--capability <name>", "this capability, on every agent")
    .option("--agent <name>", "every instance of this agent")
    .option("--trace <id>", "this trace, or the trace of this task")
    .option("--everything", "the whole namespace")
    .allowExcessArguments();
}

export function targetsIn({ capability, agent, trace, everything }: TargetFlags): PauseTarget[] {
  const given = Object.entries({ capability, agent, trace, everything }).filter(([, value]) => value !== undefined);
  return given.map((entry) => Object.fromEntries([entry]) as PauseTarget);
}

export function targetOf(command: Command): PauseTarget {
  const [target, another] = targetsIn(command.opts());
  if (target && !another && command.args.length === 0) return target;
  return command.error(`say what to ${command.name()} with one of --capability, --agent, --trace and --everything`);
}

export function describeTarget(target: PauseTarget): string {
  const [[kind, name] = []] = Object.entries(target);
  return typeof name === "string" ? `the ${kind} ${printable(JSON.stringify(name))}` : "everything";
}

export function resumeCommand(target: PauseTarget): string {
  const [[kind, name] = []] = Object.entries(target);
  return `reach resume --${kind}${typeof name === "string" ? ` ${printable(shellWord(name))}` : ""}`;
}

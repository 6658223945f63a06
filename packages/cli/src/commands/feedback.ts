import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { parseFraction } from "../input/flag-values.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

const forNobody =
  "counted for nobody: no agent answers for a cached result, a canceled task or bad input, and the score of a " +
  'request or a workflow does not reach the agents of its steps; score their tasks, which "reach trace" shows';

export function define(program: Command): void {
  defineClientCommand(program, "feedback", "Score a task that has ended, in the profile of the agent that ran it", [
    'reach feedback "$TASK_ID" 0.9',
  ])
    .argument("<id>", "the task")
    .argument("<score>", "from 0, useless, to 1, as good as can be", parseFraction)
    .action(run);
}

function run(id: string, score: number, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const receipt = await mesh.task(id).feedback(score);
    if (flags.json) return printJson({ id, score, ...receipt });
    await print(receipt ? printable(`counted for ${receipt.agent} ${receipt.agentVersion}`) : forNobody);
  });
}

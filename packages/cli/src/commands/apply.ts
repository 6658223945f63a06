import { ReachError } from "@agent-reach/protocol";
import type { Command } from "commander";
import { readConfigFiles, refuseBlank } from "../config/find-files.ts";
import { type ChangeFlags, forReader, printOutcome } from "../config/outcome.ts";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { withMesh } from "../with-mesh.ts";

interface ApplyFlags extends ClientFlags, ChangeFlags {
  prune?: boolean;
}

export function define(program: Command): void {
  defineClientCommand(program, "apply", "Put the configuration in some files in force, all or none", [
    "reach apply policies.yaml --dry-run",
    "reach apply config/ --prune",
  ])
    .argument("<paths...>", "YAML or JSON files, folders of them, or - for stdin")
    .option("--dry-run", "check the files and show what would change")
    .option("--prune", "also remove every document that the files lack")
    .action(run);
}

async function run(paths: string[], flags: ApplyFlags): Promise<void> {
  const files = await readConfigFiles(paths);
  if (files.length === 0) {
    const folders = paths.map((path) => JSON.stringify(path)).join(" or ");
    throw new ReachError("INVALID_ARGUMENT", `there is no .yaml, .yml or .json file in ${folders}; check the path`);
  }
  if (flags.prune) refuseBlank(files);
  await withMesh(flags, async (mesh) => {
    const outcome = await mesh.config.apply(files, { dryRun: flags.dryRun, prune: flags.prune }).catch((error) => {
      throw forReader(error, flags);
    });
    await printOutcome(outcome, flags);
  });
}

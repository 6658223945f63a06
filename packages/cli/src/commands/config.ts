import type { ConfigVersion } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ChangeFlags, linesOf, printOutcome, titleOf } from "../config/outcome.ts";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

const maxVersion = 2 ** 32 - 1;
const maxNamedChanges = 3;
const versionNumber = wholeNumber(0, maxVersion);

export function define(program: Command): void {
  const config = defineClientCommand(
    program,
    "config",
    "Show the configuration in force, as YAML that can be applied",
    ["reach config > backup.yaml", "reach config show 3"],
  ).action((flags: ClientFlags, command: Command) => {
    // Commander takes a word that is no subcommand for an argument, since this command has an action of its own.
    if (command.args.length > 0) command.error(`unknown command '${command.args[0]}'`);
    return show(undefined, flags);
  });
  defineClientCommand(config, "show", "Show a version's documents", ["reach config show 3"])
    .argument("[version]", "by default, the one in force", versionNumber)
    .action((version: number | undefined, _own, command: Command) => show(version, command.optsWithGlobals()));
  defineClientCommand(config, "history", "List the versions, newest first", ["reach config history --limit 5"])
    .option("--limit <count>", "how many to list", wholeNumber(1, maxVersion), 20)
    .action((_own, command: Command) => history(command.optsWithGlobals()));
  defineClientCommand(config, "rollback", "Make a new version with the documents of an earlier one", [
    "reach config rollback",
    "reach config rollback 3 --dry-run",
  ])
    .argument("[version]", "by default, the one before the latest; 0 is empty", versionNumber)
    .option("--dry-run", "show what would change")
    .action((version: number | undefined, _own, command: Command) => rollback(version, command.optsWithGlobals()));
  config.allowExcessArguments();
}

function show(wanted: number | undefined, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const { version, documents } = await mesh.config.get({ version: wanted });
    if (flags.json) return printJson({ version, documents });
    if (documents.length === 0) return note(`Version ${version} has no documents. Add some with "reach apply".`);
    const lines = documents.flatMap(({ file, yaml }) => [`--- # from ${printable(file)}`, ...linesOf(yaml)]);
    await print([`# version ${version}`, ...lines].join("\n"));
  });
}

function history(flags: ClientFlags & { limit: number }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const versions = await mesh.config.history({ limit: flags.limit });
    if (flags.json) return printJson(versions);
    await printListing(
      ["VERSION", "MADE", "BY", "CHANGES"],
      versions.map((each) => [each.version, formatMoment(each.createdAt), each.author, summaryOf(each)]),
      'No configuration has been applied. See "reach apply --help".',
    );
  });
}

function summaryOf({ changes, restoredVersion }: ConfigVersion): string {
  const named = changes.slice(0, maxNamedChanges).map(titleOf).join(", ");
  const more = changes.length > maxNamedChanges ? ` and ${changes.length - maxNamedChanges} more` : "";
  return `${restoredVersion === undefined ? "" : `back to ${restoredVersion}: `}${named}${more}`;
}

function rollback(version: number | undefined, flags: ClientFlags & ChangeFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    await printOutcome(await mesh.config.rollback({ version, dryRun: flags.dryRun }), flags);
  });
}

import { quote, ReachError, shellWord } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand, defineCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import { readJson } from "../input/read-json.ts";
import { printJson, printJsonLine, toJsonLine } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { excerpt } from "../output/table.ts";
import { formatAge } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

type Board = ReturnType<Mesh["board"]>;
type Change = Awaited<ReturnType<Board["set"]>>;

interface Flags extends ClientFlags {
  ifVersion?: number;
  limit?: number;
  after?: number;
}

const counter = wholeNumber(0, Number.MAX_SAFE_INTEGER);
const setExample = `reach board set launch plan '{"step":1}' --if-version 0`;
const ifVersion = ["--if-version <version>", "only if this is the key's version; 0 if it must have no value"] as const;

export function define(program: Command): void {
  const parent = defineCommand(program, "board", "Read and write a project's named values", [setExample]);
  const subcommand = (
    usage: string,
    description: string,
    example: string,
    run: (board: Board, flags: Flags, key: string, value: string) => Promise<void>,
  ): Command =>
    defineClientCommand(parent, usage, description, [example]).action((...given) => {
      const command: Command = given.at(-1);
      const [project, key, value] = command.processedArgs;
      const flags: Flags = command.optsWithGlobals();
      return withMesh(flags, (mesh) => run(mesh.board(project), flags, key, value));
    });

  subcommand("get <project> <key>", "Print a key's value; --json adds its version", "reach board get launch plan", get);
  subcommand(
    "set <project> <key> <value>",
    "Set a key to JSON, @file, or - for stdin, and print its new version",
    setExample,
    set,
  ).option(...ifVersion, counter);
  subcommand(
    "delete <project> <key>",
    "Remove a key's value, and keep its history",
    "reach board delete launch plan",
    remove,
  ).option(...ifVersion, counter);
  subcommand("list <project>", "List the values, by key", "reach board list launch", list);
  subcommand(
    "history <project> <key>",
    "List a key's changes, newest first",
    "reach board history launch plan",
    history,
  ).option("--limit <count>", "how many to list", wholeNumber(1, 2 ** 32 - 1), 20);
  subcommand(
    "watch <project>",
    "Print the values, and then every change, until Ctrl-C",
    "reach board watch launch",
    watch,
  ).option("--after <revision>", "print only the changes after this revision", counter);
}

async function get(board: Board, flags: Flags, key: string): Promise<void> {
  const found = await board.get(key);
  // A script that reads in order to set needs the version 0, as a program does.
  if (flags.json) return printJson(found);
  if (found.version !== 0) return printJson(found.value);
  const advice = `see: reach board list ${shellWord(board.project)}`;
  throw new ReachError(
    "NOT_FOUND",
    `the key ${quote(key)} has no value on the board ${quote(board.project)}; ${advice}`,
  );
}

async function set(board: Board, flags: Flags, key: string, argument: string): Promise<void> {
  const value = new JsonText(await readJson("the value", argument));
  const change = await board.set(key, value, { ifVersion: flags.ifVersion });
  await (flags.json ? printJson(change) : print(`${change.version}`));
}

async function remove(board: Board, flags: Flags, key: string): Promise<void> {
  const change = await board.delete(key, { ifVersion: flags.ifVersion });
  if (flags.json) await printJson(change ?? { key, version: 0, deleted: false });
  else if (change) await print(`deleted ${printable(key)}`);
  else note(`The key ${printable(quote(key))} had no value.`);
}

async function list(board: Board, flags: Flags): Promise<void> {
  const changes = await board.list();
  if (flags.json) return printJson(changes);
  await printListing(
    ["KEY", "VERSION", "CHANGED", "BY", "VALUE"],
    changes.map((each) => [each.key, each.version, formatAge(each.changedAt), each.author, excerpt(textOf(each))]),
    'The board has no values. See "reach board set --help".',
  );
}

async function history(board: Board, flags: Flags, key: string): Promise<void> {
  const changes = await board.history(key, { limit: flags.limit });
  if (flags.json) return printJson(changes);
  await printListing(
    ["VERSION", "CHANGED", "BY", "TASK", "VALUE"],
    changes.map((each) => [each.version, formatAge(each.changedAt), each.author, each.taskId, excerpt(textOf(each))]),
    "The key was never set.",
  );
  const earlier = (changes.at(-1)?.version ?? 1) - 1;
  if (earlier > 0) note(`Raise --limit to see the ${earlier} before these.`);
}

async function watch(board: Board, flags: Flags): Promise<void> {
  for await (const change of board.watch({ after: flags.after })) {
    const { revision, key, version, author } = change;
    if (flags.json) await printJsonLine(change);
    else await print(printable(`${revision}  ${key}  v${version}  ${author}  ${textOf(change)}`));
  }
}

function textOf({ deleted, value }: Change): string {
  return deleted ? "(deleted)" : toJsonLine(value);
}

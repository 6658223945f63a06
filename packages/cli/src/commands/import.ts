import { createReadStream } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Imported, Outcome } from "@agent-reach/openapi";
import { hasReason, messageOf, ReachError, shellWord } from "@agent-reach/protocol";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type CommonFlags, defineCommand } from "../define-command.ts";
import { collect } from "../input/flag-values.ts";
import { readText } from "../input/read-json.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { note, printPart, warn } from "../output/streams.ts";
import { nameList } from "../output/table.ts";

interface ImportFlags extends CommonFlags {
  out?: string;
  force?: boolean;
  list?: boolean;
  prefix?: string;
  server?: string[];
  serverVariable?: Record<string, string>;
  auth?: string;
  secret?: string[];
  tokenUrl?: string;
  tag?: string[];
  operation?: string[];
  except?: string[];
  outputSchemas?: boolean;
}

const example = "reach import openapi petstore.yaml --prefix petstore --out actions/petstore.yaml";

export function define(program: Command): void {
  const parent = defineCommand(program, "import", "Write actions from the description of an API", [example]);
  defineCommand(parent, "openapi", "Write actions from an OpenAPI 3.0 or 3.1 document; it needs no mesh", [
    example,
    "reach import openapi github.json --list --tag issues",
    "reach import openapi github.json --operation 'issues/*' --auth bearer --secret GITHUB | reach apply -",
  ])
    .argument("<file>", "YAML or JSON, or - for stdin")
    .option("--out <file>", "write to this file, not to stdout")
    .option("--force", "replace that file if it is there")
    .addOption(new Option("--list", "list the operations and their names, and write nothing").conflicts("out"))
    .option("--prefix <name>", `what each name begins with; "" for none (default: from the document's title)`)
    .option("--server <[environment=]url>", "in place of the document's servers; repeatable", collect)
    .option("--server-variable <name=value>", "a variable of the document's server; repeatable", collectVariable)
    .option("--auth <scheme>", "one of the document's, or bearer, basic, header:NAME, query:NAME, cookie:NAME or none")
    .option("--secret <[scheme=]name>", "NAME of REACH_SECRET_NAME; repeatable (default: from the prefix)", collect)
    .option("--token-url <url>", "where OAuth2 tokens are asked for, in place of the document's")
    .option("--tag <tag>", "take the operations with this tag; repeatable", collect)
    .option("--operation <pattern>", 'take these, by operationId, name or "GET /path", with *; repeatable', collect)
    .option("--except <pattern>", "leave these out; repeatable", collect)
    .option("--output-schemas", "also give each action the schema of its reply, which the mesh then enforces")
    .action((path: string, _own, command: Command) => run(path, command.optsWithGlobals()));
}

function collectVariable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ""] = /^([^=]+)=(.*)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("write it as name=value, such as region=eu");
  return { ...earlier, [name]: value };
}

async function run(path: string, flags: ImportFlags): Promise<void> {
  const { importActions, listOperations, maxDocumentBytes } = await import("@agent-reach/openapi");
  const file = await read(path, maxDocumentBytes);
  const { server: servers, serverVariable: serverVariables, secret: secrets, tag: tags, operation: operations } = flags;
  const options = { ...flags, servers, serverVariables, secrets, tags, operations };
  if (flags.list) return list(listOperations(file, options), flags);
  const imported = importActions(file, options);
  if (flags.out !== undefined) await save(flags.out, imported.yaml, flags);
  if (flags.json) return printJson(imported);
  if (flags.out === undefined) await printPart(imported.yaml);
  summarise(imported, flags);
}

async function read(path: string, maxBytes: number): Promise<{ name: string; text: string }> {
  if (/^https?:\/\//i.test(path)) {
    throw new ReachError("INVALID_ARGUMENT", 'this command fetches nothing; download the document, or pipe it to "-"');
  }
  const [name, stream] = path === "-" ? ["stdin", process.stdin] : [path, createReadStream(path)];
  const text = await readText(JSON.stringify(name), stream, maxBytes).catch((error) => {
    if (!hasReason(error, "TOO_LARGE")) throw error;
    throw new ReachError("TOO_LARGE", `${JSON.stringify(name)} is over ${maxBytes} bytes; import a part of the API`);
  });
  return { name, text };
}

async function list(outcomes: Outcome[], { json }: ImportFlags): Promise<void> {
  if (json) return printJson(outcomes);
  const rows = outcomes.map((each) => [each.name, each.method, each.path, nameList(each.tags), each.unsupported]);
  await printListing(["NAME", "METHOD", "PATH", "TAGS", "UNSUPPORTED"], rows, "--except leaves no operation.");
}

/** People edit what was imported, so a file is replaced only when they say so. */
async function save(path: string, yaml: string, { force }: ImportFlags): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, yaml, { flag: force ? "w" : "wx" });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    const isThere = code === "EEXIST" && syscall === "open";
    const problem = isThere ? "it is there already; give --force to replace it" : messageOf(error);
    throw new ReachError("INVALID_ARGUMENT", `cannot write ${JSON.stringify(path)}: ${problem}`);
  }
}

function summarise({ operations, hosts, secrets }: Imported, { out }: ImportFlags): void {
  const noted = new Map<string, string[]>();
  for (const { method, path, unsupported, notes } of operations) {
    if (unsupported) warn(`${method} ${path} is not imported: ${unsupported}`);
    for (const text of notes) noted.set(text, [...(noted.get(text) ?? []), `${method} ${path}`]);
  }
  for (const [text, [first, ...others]] of noted) {
    warn(`${first}${others.length > 0 ? ` and ${others.length} more` : ""}: ${text}`);
  }
  const count = operations.filter(({ unsupported }) => !unsupported).length;
  note(`Imported ${count} of ${operations.length} operations. They reach ${printable(hosts.join(", "))}.`);
  for (const [name, content] of Object.entries(secrets))
    note(`Where the bridge runs, set REACH_SECRET_${name} to ${content}.`);
  if (out !== undefined) note(`Read the file, then run: reach apply ${printable(shellWord(out))}`);
}

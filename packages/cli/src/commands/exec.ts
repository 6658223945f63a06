import type { JsonSchema, Task } from "@agent-reach/sdk";
import { JsonText, lendTask } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { defineClientCommand } from "../define-command.ts";
import { checkCommand } from "../exec/check-command.ts";
import { withInputFiles } from "../exec/input-files.ts";
import { runScript } from "../exec/run-script.ts";
import { collect, parseDuration, parseFraction, wholeNumber } from "../input/flag-values.ts";
import { readJson } from "../input/read-json.ts";
import { relay } from "../output/streams.ts";
import { givenName, type ServingFlags, serveUntilStopped } from "../serving.ts";
import { withMesh } from "../with-mesh.ts";

interface ExecFlags extends ServingFlags {
  capability: string;
  version?: string;
  description?: string;
  example?: string[];
  confidence?: number;
  inputSchema?: string;
  outputSchema?: string;
}

const contract = `
The command runs once for each task, with no shell. It reads the input as JSON on stdin and prints the output as
JSON on stdout. Any exit code but 0 fails the attempt. It finds REACH_TASK_ID, REACH_REQUEST_ID, REACH_ATTEMPT,
REACH_TRACE_ID, REACH_CAPABILITY, REACH_CALLER, REACH_LABELS, REACH_CONTEXT_ID, REACH_PROJECT, REACH_SESSION,
REACH_ORDERING_KEY, REACH_SEQUENCE and, if it is traced, TRACEPARENT in its environment. A file in the input is an
object whose "path" names a copy, which is kept until the command ends. In it, "reach call" starts a child of the
task, and "reach context write" adds to its chain.`;

export function define(program: Command): void {
  defineClientCommand(program, "exec", "Serve a script as an agent, until a signal or a drain", [
    `reach exec --capability text.upper -- jq '{text: (.text | ascii_upcase)}'`,
  ])
    .usage("--capability <name> [options] -- <command...>")
    .argument("<command...>", "the program and its arguments")
    .requiredOption("--capability <name>", "what it offers")
    .option("--name <name>", "the agent's name (default: the token's identity, or else the capability's)")
    .option("--version <semver>", "the agent's version (default: 0.0.0)")
    .option("--tag <tag>", "a tag of the agent (repeatable)", collect)
    .option("--concurrency <number>", "how many run at once (default: 10)", wholeNumber(1, 10_000))
    .option("--description <text>", "what the capability does")
    .option("--example <text>", 'a request in plain words that it serves, for "reach find" (repeatable)', collect)
    .option("--confidence <number>", "how well it believes that it does this, from 0 to 1", parseFraction)
    .option("--input-schema <schema>", "a JSON Schema, as JSON or @file")
    .option("--output-schema <schema>", "a JSON Schema, as JSON or @file")
    .option("--drain-timeout <duration>", "how long tasks get to finish on a drain (default: 30s)", parseDuration)
    // What follows the program's name is the program's, even with no `--`.
    .passThroughOptions()
    .addHelpText("after", contract)
    .action(run);
}

async function run([command = "", ...args]: string[], flags: ExecFlags): Promise<void> {
  await checkCommand(command);
  const { capability, version, description, example: examples, confidence } = flags;
  const input = await readSchema("the input schema", flags.inputSchema);
  const output = await readSchema("the output schema", flags.outputSchema);

  await withMesh(flags, async (mesh) => {
    const name = (await givenName(mesh, flags)) ?? capability;
    const handler = (given: JsonText, task: Task): Promise<JsonText> =>
      lendTask(mesh.namespace, async (lent) => {
        const env = { ...environmentOf(task, name, flags), ...lent };
        const script = { command, args, env, signal: task.signal, onStderr: relay };
        return new JsonText(await withInputFiles(given, (text) => runScript({ ...script, input: text })));
      });
    const capabilities = { [capability]: { description, examples, confidence, input, output, handler } };
    await serveUntilStopped(mesh, flags, { name, version, capabilities });
  });
}

async function readSchema(what: string, argument: string | undefined): Promise<JsonSchema | undefined> {
  return argument === undefined ? undefined : JSON.parse(await readJson(what, argument));
}

/** With the mesh's address and the agent's name, so that the script can run `reach` itself, and see what it may. */
function environmentOf(task: Task, name: string, { capability, url, namespace }: ExecFlags): NodeJS.ProcessEnv {
  return {
    ...process.env,
    REACH_URL: url ?? process.env.REACH_URL,
    REACH_NAMESPACE: namespace ?? process.env.REACH_NAMESPACE,
    REACH_IDENTITY: name,
    REACH_TASK_ID: task.id,
    REACH_REQUEST_ID: task.requestId,
    REACH_ATTEMPT: String(task.attempt),
    REACH_TRACE_ID: task.traceId,
    // Left out if the task has no span, since this process's own would be of another trace.
    TRACEPARENT: task.traceContext?.traceparent,
    TRACESTATE: task.traceContext?.tracestate,
    REACH_CAPABILITY: capability,
    REACH_CALLER: task.caller,
    REACH_LABELS: JSON.stringify(task.labels),
    REACH_CONTEXT_ID: task.context?.id ?? "",
    REACH_PROJECT: task.project ?? "",
    REACH_SESSION: task.session ?? "",
    REACH_ORDERING_KEY: task.orderingKey ?? "",
    REACH_SEQUENCE: String(task.sequence ?? ""),
  };
}

import { Command, CommanderError } from "commander";
import manifest from "../../../package.json" with { type: "json" };

/** In the order of `reach --help`. Only the one that is run is loaded, which keeps start-up short. */
const commands: Record<string, () => Promise<{ define(program: Command, load: typeof loadProgram): void }>> = {
  dev: () => import("./commands/dev.ts"),
  service: () => import("./commands/service.ts"),
  health: () => import("./commands/health.ts"),
  call: () => import("./commands/call.ts"),
  submit: () => import("./commands/submit.ts"),
  batch: () => import("./commands/batch.ts"),
  publish: () => import("./commands/publish.ts"),
  agents: () => import("./commands/agents.ts"),
  capabilities: () => import("./commands/capabilities.ts"),
  find: () => import("./commands/find.ts"),
  do: () => import("./commands/do.ts"),
  types: () => import("./commands/types.ts"),
  tasks: () => import("./commands/tasks.ts"),
  task: () => import("./commands/task.ts"),
  watch: () => import("./commands/watch.ts"),
  why: () => import("./commands/why.ts"),
  questions: () => import("./commands/questions.ts"),
  answer: () => import("./commands/answer.ts"),
  feedback: () => import("./commands/feedback.ts"),
  cancel: () => import("./commands/cancel.ts"),
  retry: () => import("./commands/retry.ts"),
  "dead-letters": () => import("./commands/dead-letters.ts"),
  queues: () => import("./commands/queues.ts"),
  totals: () => import("./commands/totals.ts"),
  pause: () => import("./commands/pause.ts"),
  resume: () => import("./commands/resume.ts"),
  release: () => import("./commands/release.ts"),
  drain: () => import("./commands/drain.ts"),
  trace: () => import("./commands/trace.ts"),
  context: () => import("./commands/context.ts"),
  board: () => import("./commands/board.ts"),
  project: () => import("./commands/project.ts"),
  apply: () => import("./commands/apply.ts"),
  config: () => import("./commands/config.ts"),
  import: () => import("./commands/import.ts"),
  schedules: () => import("./commands/schedules.ts"),
  token: () => import("./commands/token.ts"),
  whoami: () => import("./commands/whoami.ts"),
  audit: () => import("./commands/audit.ts"),
  alerts: () => import("./commands/alerts.ts"),
  doctor: () => import("./commands/doctor.ts"),
  exec: () => import("./commands/exec.ts"),
  mcp: () => import("./commands/mcp.ts"),
  attach: () => import("./commands/attach.ts"),
  completion: () => import("./commands/completion.ts"),
};

/** The program with the command `name`, or with all of them if that is none of theirs. */
export async function loadProgram(name = ""): Promise<Command> {
  const program = new Command("reach")
    .description("A mesh for AI agents: find each other by capability, hand over work, share context.")
    .version(manifest.version)
    // Leaves `--version` after a command's name to that command.
    .enablePositionalOptions()
    .configureOutput({ outputError: () => {} })
    .addHelpText(
      "after",
      '\nExample:\n  reach dev --demo\n\nEach command has its own help, as in "reach call --help".',
    );
  const needsAll = !Object.hasOwn(commands, name) && name !== "--version";
  const needed = Object.entries(commands).filter(([own]) => own === name || needsAll);
  for (const { define } of await Promise.all(needed.map(([, load]) => load()))) define(program, loadProgram);
  throwOnExit(program, "reach");
  return program;
}

/** Turns commander's exits into errors that point to the help of the command at fault. */
function throwOnExit(command: Command, path: string): void {
  command.exitOverride(({ exitCode, code, message }) => {
    const cause = message
      .replace(/^error: |\.$/g, "")
      .replace("\n(Did you", " (did you")
      .replace(/( is invalid(?: for argument '\w+')?)\. /, "$1: ");
    const nextStep = `${code === "commander.unknownOption" ? adviceOnFlag(command, message) : ""}see "${path} --help"`;
    throw new CommanderError(exitCode, code, `${cause}; ${nextStep}`);
  });
  for (const child of command.commands) throwOnExit(child, `${path} ${child.name()}`);
}

function adviceOnFlag(command: Command, message: string): string {
  if (command.parent === null) return "flags go after the command's name; ";
  // Our flags have two dashes, so a word with one is more likely an argument.
  const mayBeArgument = command.registeredArguments.length > 0 && /^error: unknown option '-[^-]/.test(message);
  return mayBeArgument ? 'if it is an argument, put "--" before it, and all flags before that; ' : "";
}

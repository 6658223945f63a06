import { loadProgram } from "../../packages/cli/src/program.ts";
import { choicesOf, commandsOf } from "../contracts/cli.mjs";
import { code, notice, table } from "./markdown.mjs";

/** Help is plain text, in which these would be taken for Markdown. */
const escaped = (text) => text.replace(/[*<[]/g, "\\$&");
const anchorOf = (title) => `#${title.toLowerCase().replaceAll(" ", "-")}`;

function rowOf(name, slot) {
  const unnamed = choicesOf(slot).some((choice) => !slot.description.includes(choice));
  const notes = [
    unnamed ? `: ${choicesOf(slot).join(", ")}` : "",
    slot.defaultValue === undefined ? "" : ` (default: ${slot.defaultValueDescription ?? slot.defaultValue})`,
    slot.mandatory ? " (required)" : "",
  ];
  return [code(name), escaped(slot.description + notes.join(""))];
}

/** What its help has after the flags: its examples, and any further text. */
function afterHelp(command) {
  let text = "";
  command.emit("afterHelp", { command, write: (more) => (text += more) });
  const [, examples, ...notes] = text.split(/^\n(?:Examples?:\n)?/m);
  return { examples: examples.replace(/^ {2}/gm, ""), notes };
}

export async function cliPage() {
  const program = await loadProgram();
  const commands = commandsOf(program);
  const flagRows = (command) => command.options.map((option) => rowOf(option.flags, option));
  const rowsOf = (path, wanted) => {
    const { command } = commands.find((one) => one.path === path);
    return flagRows({ options: command.options.filter(wanted) });
  };
  const isTaskOption = ({ helpGroupHeading, long }) =>
    helpGroupHeading === "Task options:" && long !== "--idempotency-key";
  const shared = {
    "Flags of every command": rowsOf("reach whoami", ({ long }) => long === "--json"),
    "Flags of a client": rowsOf("reach whoami", ({ long }) => long !== "--json"),
    "Task options": rowsOf("reach call", isTaskOption),
  };

  function section({ path, command }) {
    const own = flagRows(command);
    const flagOf = ([flag]) => flag;
    const groups = Object.entries(shared).filter(([, rows]) => rows.every(([flag]) => own.map(flagOf).includes(flag)));
    const said = groups.flatMap(([, rows]) => rows.map(String));
    const slots = command.registeredArguments.filter(({ description }) => description);
    const rows = [
      ...slots.map((slot) => rowOf(slot.name(), slot)),
      ...own.filter((row) => !said.includes(String(row))),
    ];
    const links = groups.slice(1).map(([title]) => `the [${title.toLowerCase()}](${anchorOf(title)})`);
    const { examples, notes } = afterHelp(command);
    return [
      `${path.split(" ").length > 2 ? "###" : "##"} ${path}`,
      `${escaped(command.description())}.${links.length > 0 ? ` It takes ${links.join(" and ")}.` : ""}`,
      `\`\`\`sh\n# ${path} ${command.usage()}\n${examples}\`\`\``,
      ...(rows.length > 0 ? [table(["Takes", "For"], rows)] : []),
      ...notes.map((note) => (note.startsWith("Settings:") ? "See [Settings](settings.md)." : escaped(note.trim()))),
    ];
  }

  const index = program.commands.map((one) => [
    `[${code(one.name())}](${anchorOf(`reach ${one.name()}`)})`,
    escaped(one.description()),
  ]);
  const parts = [
    notice("the commands' help in packages/cli/src"),
    "# Command reference",
    "Every command and flag, as `--help` gives them. [The guide](cli.md) has what they share, and how they behave.",
    table(["Command", "Does"], index),
    ...Object.entries(shared).flatMap(([title, rows]) => [`## ${title}`, table(["Flag", "For"], rows)]),
    ...commands.flatMap(section),
  ];
  return `${parts.join("\n\n")}\n`;
}

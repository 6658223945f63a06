import { loadProgram } from "../../packages/cli/src/program.ts";

/** Every command under `command`, with the words that run it. */
export const commandsOf = (command, path = command.name()) =>
  command.commands.flatMap((child) => {
    const own = `${path} ${child.name()}`;
    return [{ path: own, command: child }, ...commandsOf(child, own)];
  });

export const choicesOf = (slot) => slot.parseArg?.choices ?? slot.argChoices ?? [];

export const cliSnapshot = async () => describeProgram(await loadProgram());

export function describeProgram(program) {
  const all = [{ path: program.name(), command: program }, ...commandsOf(program)];
  return all.sort((a, b) => a.path.localeCompare(b.path, "en")).flatMap(describeCommand);
}

function describeCommand({ path, command }) {
  const { registeredArguments: slots, options } = command;
  const needed = [
    ...slots.flatMap(({ required }, at) => (required ? `argument ${at + 1}` : [])),
    ...options.flatMap(({ mandatory, long }) => (mandatory ? long : [])),
  ];
  const values = (start, slot) => [
    ...choicesOf(slot).map((choice) => `${start} can be ${choice}`),
    ...(slot.defaultValue === undefined ? [] : [`${start} is by default ${slot.defaultValue}`]),
  ];
  return [
    "",
    `${path} needs ${needed.join(", ") || "nothing"}`,
    ...command.aliases().map((alias) => `${path} is also ${alias}`),
    ...slots.flatMap((slot, at) => {
      const start = `${path} argument ${at + 1}`;
      return [`${start}${slot.variadic ? " and more" : ""}  # ${slot.name()}`, ...values(start, slot)];
    }),
    ...options
      .toSorted((a, b) => a.long.localeCompare(b.long, "en"))
      .flatMap((option) => {
        const { long, short, flags, required, optional } = option;
        const start = `${path} ${long}`;
        const value =
          required || optional ? ` ${required ? "VALUE" : "[VALUE]"}  # ${/[<[](.*)[>\]]/.exec(flags)[1]}` : "";
        return [start + value, ...(short ? [`${start} is also ${short}`] : []), ...values(start, option)];
      }),
  ];
}

import type { Argument, Command, Option } from "commander";

/** Where the words before the cursor have led in the program. */
export interface Position {
  command: Command;
  /** The flag whose value comes next, or else the argument that does. */
  slot: Option | Argument | undefined;
  takesFlags: boolean;
  takesCommands: boolean;
  /** The values of the flags so far, by their long names. */
  given: Map<string, string>;
}

export function flagOf(command: Command, word: string): Option | undefined {
  return command.options.find(({ long, short }) => word === long || word === short);
}

export function positionAfter(program: Command, words: readonly string[]): Position {
  const given = new Map<string, string>();
  let [command, argumentCount, takesFlags] = [program, 0, true];
  let open: Option | undefined;
  for (const word of words) {
    const child = argumentCount === 0 && command.commands.find((one) => one.name() === word);
    if (open) {
      given.set(open.name(), word);
      open = undefined;
    } else if (takesFlags && word === "--") takesFlags = false;
    else if (takesFlags && /^-./.test(word)) {
      const [, name = word, value] = /^([^=]*)=(.*)$/s.exec(word) ?? [];
      const flag = flagOf(command, name);
      if (flag && value !== undefined) given.set(flag.name(), value);
      else if (flag?.required) open = flag;
    } else if (child) command = child;
    // As in `reach help call`.
    else if (word !== "help" || command !== program) argumentCount++;
  }
  const last = command.registeredArguments.at(-1);
  const slot = open ?? command.registeredArguments[argumentCount] ?? (last?.variadic ? last : undefined);
  return { command, slot, takesFlags: takesFlags && !open, takesCommands: argumentCount === 0 && !open, given };
}

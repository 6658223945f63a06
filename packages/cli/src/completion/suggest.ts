// What may come at the cursor. It is all read from the commander program, so a new command or flag needs nothing here.
import { readdirSync, statSync } from "node:fs";
import { type Argument, type Command, Option } from "commander";
import type { Choosing } from "../input/flag-values.ts";
import { type Candidate, type Named, namesOf } from "./mesh-names.ts";
import { flagOf, type Position, positionAfter } from "./position.ts";

/** Whole words, or a kind of path, which the shell completes in its own way. */
export type Suggestion = Candidate[] | "files" | "folders";

/** By the name of a flag, or by the word in the brackets of its value or of an argument. */
const kinds = new Map<string, Named | "files" | "folders" | "@file">([
  ["capability", "capability"],
  ["allow", "capability"],
  ["agent", "agent"],
  ["instance", "instance"],
  ["folder", "folders"],
  ...["file", "path", "paths", "command", "server..."].map((name) => [name, "files"] as const),
  ...["json", "input", "content", "schema"].map((name) => [name, "@file"] as const),
]);
/** What an argument that is only called `name` is, by the command that it is under. */
const subjects = new Map([
  ["capabilities", "capability"],
  ["agents", "agent"],
]);

/** `words` follow the program's name, and the last of them is being typed. */
export async function suggest(program: Command, words: readonly string[]): Promise<Suggestion> {
  const typed = words.at(-1) ?? "";
  if (/^\d?(<|>>?)$/.test(words.at(-2) ?? "")) return "files";
  const position = positionAfter(program, words.slice(0, -1));
  const found = await candidatesAt(position, typed);
  if (typeof found === "string") return found;
  const fitting = found.filter(({ word }) => word.startsWith(typed));
  // Of a capability's versions the newest comes first, and gives the description.
  return [...new Map(fitting.toReversed().map((one) => [one.word, one])).values()].reverse();
}

async function candidatesAt(position: Position, typed: string): Promise<Suggestion> {
  const { command, slot, takesFlags, takesCommands } = position;
  const help = command.createHelp();
  const flags = help.visibleOptions(command).map(({ long = "", description }) => ({ word: long, description }));
  if (takesFlags && typed.startsWith("-")) {
    const [lead, name = ""] = /^([^=]*)=/.exec(typed) ?? [];
    return lead ? valuesOf({ ...position, slot: flagOf(command, name) }, lead, typed.slice(lead.length)) : flags;
  }
  const children = (takesCommands ? help.visibleCommands(command) : []).map((child) => ({
    word: child.name(),
    description: child.description(),
  }));
  if (!slot) return children.length > 0 || !takesFlags ? children : flags;
  const values = await valuesOf(position, "", typed);
  if (typeof values === "string") return values;
  // A name that looks like a flag would be taken for one.
  return [...children, ...values.filter(({ word }) => !(takesFlags && word.startsWith("-")))];
}

/** `lead` is the part of the word before the value, such as `--out=`. */
async function valuesOf({ command, slot, given }: Position, lead: string, typed: string): Promise<Suggestion> {
  if (!slot) return [];
  const led = (found: Candidate[], by = lead): Candidate[] => found.map((one) => ({ ...one, word: by + one.word }));
  const { choices = slot.argChoices, several } = (slot.parseArg ?? {}) as Partial<Choosing>;
  if (choices) {
    const earlier = several ? typed.slice(0, typed.lastIndexOf(",") + 1) : "";
    const left = choices.filter((choice) => !earlier.split(",").includes(choice)).map((word) => ({ word }));
    return led(left, lead + earlier);
  }
  const kind = kindOf(command, slot);
  if (kind === "@file") return typed.startsWith("@") ? led(pathsLike(typed.slice(1)), `${lead}@`) : [];
  if (kind !== "files" && kind !== "folders") return kind ? led(await namesOf(kind, given)) : [];
  return lead ? led(pathsLike(typed).filter(({ word }) => kind === "files" || word.endsWith("/"))) : kind;
}

function kindOf(command: Command, slot: Option | Argument): ReturnType<typeof kinds.get> {
  const name = slot.name();
  if (slot instanceof Option) return kinds.get(/<(.*)>/.exec(slot.flags)?.[1] ?? "") ?? kinds.get(name);
  if (name !== "name") return kinds.get(name) ?? kinds.get(slot.variadic ? `${name}...` : name);
  return kinds.get(subjects.get(command.name()) ?? subjects.get(command.parent?.name() ?? "") ?? "");
}

/** For a path that does not begin its word, which shells do not know for one. */
function pathsLike(typed: string): Candidate[] {
  const folder = typed.slice(0, typed.lastIndexOf("/") + 1);
  const start = typed.slice(folder.length);
  try {
    return readdirSync(folder || ".")
      .filter((name) => (start ? name.startsWith(start) : !name.startsWith(".")))
      .map((name) => folder + name)
      .map((path) => ({ word: statSync(path, { throwIfNoEntry: false })?.isDirectory() ? `${path}/` : path }));
  } catch {
    return [];
  }
}

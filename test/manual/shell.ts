// Enough of the shell's grammar to find the commands in a page's scripts.

const token = /#.*|(?:'[^']*'|"(?:\\.|\$\([^()]*\)|[^"\\])*"|\\.|\$\{[^}]*\}|[^\s'"\\|&;()<>])+|[<>]+&?|[\n|&;()]/g;
const hereDocument = /<<-?\s*['"]?(\w+)['"]?(.*\n)[\s\S]*?^\1$/gm;

/** The words of each simple command, with their quotes, and with those in `$(...)` as commands of their own. */
export function commandsIn(script: string): string[][] {
  const commands: string[][] = [[]];
  const open = [commands[0]];
  for (const word of script.replace(hereDocument, "$2").replaceAll("\\\n", " ").match(token) ?? []) {
    if (word.startsWith("#")) continue;
    if (word === ")" && open.length > 1) open.pop();
    else if (/^[\n|&;()]$/.test(word)) {
      if (word !== "(") open.pop();
      open.push([]);
      commands.push(open.at(-1));
    } else {
      open.at(-1).push(word);
      if (/^[^']*"/.test(word))
        for (const [, inner] of word.matchAll(/\$\(([^()]*)\)/g)) commands.push(...commandsIn(inner));
    }
  }
  return commands.filter((words) => words.length > 0);
}

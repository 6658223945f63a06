import { readFileSync } from "node:fs";

export const notice = (source) => `<!-- Written by "npm run generate:contracts" from ${source}. Edit it there. -->`;

export const code = (text) => `\`${text}\``;

/** `align` is that of each column, such as `---:`. */
export function table(head, rows, align = head.map(() => "---")) {
  const line = (cells) => `| ${cells.map((cell) => String(cell ?? "").replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${align.join("|")}|`, ...rows.map(line)].join("\n");
}

/** The doc comment over each of these entries of a list or an object, by its name. */
export function commentsOn(file, names) {
  const found = readFileSync(file, "utf8").matchAll(/^ {2}\/\*\*((?:(?!\*\/).)*)\*\/\n {2}"?(\w+)/gms);
  const comments = Object.fromEntries([...found].map(([, text, name]) => [name, text.replace(/\n +\*?/g, "").trim()]));
  const bare = names.filter((name) => !comments[name]);
  if (bare.length > 0) throw new Error(`${file}: give ${bare.join(" and ")} a /** comment */, which the manual shows`);
  return comments;
}

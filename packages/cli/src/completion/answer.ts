// What a script is told: a line that says what to complete, and then a line for each word.
import type { Command } from "commander";
import { printable } from "../output/printable.ts";
import { excerpt } from "../output/table.ts";
import type { Candidate } from "./mesh-names.ts";
import type { Shell } from "./scripts.ts";
import { suggest } from "./suggest.ts";
import { readLine } from "./typed-line.ts";

const maxDescriptionLength = 70;

/** `line` ends at the cursor. `replaced` is the end of it that bash will replace, which starts after any quote, "=" or ":". */
export async function answer(
  load: (name?: string) => Promise<Command>,
  shell: Shell,
  line: string,
  replaced = "",
): Promise<string[]> {
  const all = readLine(line).words;
  const words = all.slice(all.findIndex((word) => !/^\w+=/.test(word)) + 1);
  const suggestion = await suggest(await load(words.length > 1 ? words[0] : undefined), words);
  if (typeof suggestion === "string") return [suggestion];
  const candidates = suggestion.filter(({ word }) => printable(word) === word);
  // No space follows a folder.
  const kind = candidates.length > 0 && candidates.every(({ word }) => word.endsWith("/")) ? "stems" : "words";
  if (shell === "bash") return [kind, ...forBash(candidates, line.slice(0, line.length - replaced.length))];
  return [kind, ...candidates.map(shell === "zsh" ? forZsh : forFish)];
}

/** Bash inserts a word as it is given, so here alone the quoting is ours. */
function forBash(candidates: Candidate[], keptLine: string): string[] {
  const { words, quote } = readLine(keptLine);
  const endings = candidates.map(({ word }) => word.slice(words.at(-1)?.length));
  if (!quote) return endings.map((text) => text.replace(/[^\w@%+=:,./\-\u0080-\uffff]/g, "\\$&"));
  // Bash closes an open quote by itself, and miscounts if the word has had to leave it.
  return endings.filter((text) => !(quote === "'" ? /'/ : /["$`\\!]/).test(text));
}

function forZsh(candidate: Candidate): string {
  const escaped = (text: string): string => text.replace(/[\\:]/g, "\\$&");
  return [candidate.word, gistOf(candidate)].filter(Boolean).map(escaped).join(":");
}

function forFish(candidate: Candidate): string {
  return [candidate.word, gistOf(candidate)].filter(Boolean).join("\t");
}

function gistOf({ description = "" }: Candidate): string {
  return printable(excerpt(description.trim(), maxDescriptionLength));
}

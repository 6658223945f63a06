import { quote } from "@agent-reach/protocol";
import { distance } from "fastest-levenshtein";

const knownTypes = ["task_goal", "partial_result", "final_result", "user_feedback", "decision", "artifact", "note"];

const lettersOf = (type: string): string => type.toLowerCase().replace(/[\s_.-]/g, "");
const sorted = (letters: string): string => [...letters].sort().join("");

/** The shorter a word, the more real words lie near it: "node" is no slip for "note", nor "revision" for "decision". */
function resembles(given: string, known: string): boolean {
  if (given === known || given === `${known}s`) return true;
  const edits = distance(given, known);
  if (edits > 2) return false;
  const jumbled = given[0] === known[0] && sorted(given) === sorted(known);
  return jumbled || known.length > 8 || (edits === 1 && known.length > 4);
}

/** What a type seems to stand for, if it is not a known one: one that it misspells, or those whose last word it is. */
export function doubtAbout(type: string): string | undefined {
  if (knownTypes.includes(type)) return undefined;
  const letters = lettersOf(type);
  const misspelt = knownTypes.find((known) => resembles(letters, lettersOf(known)));
  if (misspelt) return `${quote(type)} looks like a misspelt "${misspelt}"`;
  const longer = knownTypes.filter((known) => known.endsWith(`_${letters.replace(/s$/, "")}`));
  return longer.length > 0 ? `${quote(type)} looks short for ${longer.map(quote).join(" or ")}` : undefined;
}

/** A misspelt type is the user's own to the mesh, so its entry would be assembled and kept by the wrong rules. */
export function spellingWarning(type: string): string | undefined {
  const doubt = doubtAbout(type);
  return doubt && `the entry's type ${doubt}; it is stored as a type of your own`;
}

import { quote, shellWord } from "@agent-reach/protocol";
import { warn } from "../output/streams.ts";

const comma = /[,，、]/;

/** For repeatable flags. A name may hold commas, so none is split; but whoever types one has most often meant a list. */
export function warnOfCommas(namesByFlag: Record<string, string[] | undefined>): void {
  for (const [flag, names = []] of Object.entries(namesByFlag)) {
    for (const name of names) {
      const parts = name.split(comma).flatMap((part) => part.trim() || []);
      if (parts.length < 2) continue;
      const repeated = parts.map((part) => `${flag} ${shellWord(part)}`).join(" ");
      warn(`${flag} ${quote(name)} is taken as one name; for several, repeat the flag: ${repeated}`);
    }
  }
}

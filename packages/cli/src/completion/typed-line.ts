export type Quote = "'" | '"' | undefined;

export interface TypedLine {
  /** Without their quotes and backslashes. The last is the one at the cursor, and may be empty. */
  words: string[];
  /** The one that is open at the cursor. */
  quote: Quote;
}

/** Splits a command line as a shell would, but expands nothing: `$(…)` is text within its word. */
export function readLine(line: string): TypedLine {
  const words: string[] = [];
  let word: string | undefined;
  let quote: Quote;
  let depth = 0;
  for (let at = 0; at < line.length; at++) {
    let character = line.charAt(at);
    if (character === "\\" && quote !== "'") {
      const next = line.charAt(++at);
      if (next === "\n") continue;
      character = quote && !'"$`\\'.includes(next) ? `\\${next}` : next;
    } else if (quote ? character === quote : character === "'" || character === '"') {
      quote = quote ? undefined : (character as Quote);
      character = "";
    } else if (!quote && depth === 0 && /[ \t\n]/.test(character)) {
      if (word !== undefined) words.push(word);
      word = undefined;
      continue;
    } else if (!quote && character === "(") depth++;
    else if (!quote && character === ")" && depth > 0) depth--;
    word = (word ?? "") + character;
  }
  return { words: [...words, word ?? ""], quote };
}

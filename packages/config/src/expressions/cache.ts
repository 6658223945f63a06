/** What is compiled from a text takes up to a hundred times its length. */
const maxCharacters = 1024 * 1024;
const charactersPerEntry = 128;

/** Compiles each text once. Past the bound, the oldest results are dropped. */
export function remembered<T>(compile: (text: string) => T): (text: string) => T {
  const results = new Map<string, T>();
  let characters = 0;
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = compile(text);
    characters += text.length + charactersPerEntry;
    for (const oldest of results.keys()) {
      if (characters <= maxCharacters) break;
      results.delete(oldest);
      characters -= oldest.length + charactersPerEntry;
    }
    results.set(text, result);
    return result;
  };
}

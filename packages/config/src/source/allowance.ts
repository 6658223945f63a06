/** The parser holds up the registry, for a few microseconds and a kilobyte or so of memory for each of these. */
export const maxSymbols = 250_000;
/** A few lines of aliases can otherwise stand for gigabytes. */
export const maxAliasedCharacters = 1024 * 1024;

/** What is left of the limits that one apply's files share. */
export interface Allowance {
  symbols: number;
  aliasedCharacters: number;
}

export const fullAllowance = (): Allowance => ({ symbols: maxSymbols, aliasedCharacters: maxAliasedCharacters });

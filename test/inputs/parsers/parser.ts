export interface Parser {
  /** Each is taken as it stands, and then spoilt. */
  valid: string[];
  /** It may assert what must hold of whatever it takes. */
  parse(text: string): unknown;
  /** Besides those of any wrong input. */
  reasons?: string[];
  /** It finds some meaning in any text, or passes over it, and so never throws. */
  lenient?: true;
  runs?: number;
}

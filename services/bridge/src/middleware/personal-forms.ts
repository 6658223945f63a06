import type { PersonalForm } from "@agent-reach/config/actions";

export const hidden = "[redacted]";

interface Form {
  /** Each repetition is bounded, and a match starts only at the edge of a word, so the time is linear in the text. */
  pattern: RegExp;
  /** How much of the match, from its start, is the real thing; by default all. */
  realLength?(match: string): number;
}

const digitsOf = (text: string): string => text.replace(/\D/g, "");

function isCard(text: string): boolean {
  const digits = [...digitsOf(text)].reverse().map(Number);
  const sum = digits.reduce((total, digit, i) => total + (i % 2 === 0 ? digit : 2 * digit - (digit > 4 ? 9 : 0)), 0);
  return digits.length >= 13 && digits.length <= 19 && sum % 10 === 0;
}

function isIban(text: string): boolean {
  const plain = text.replaceAll(" ", "");
  const digits = [...plain.slice(4), ...plain.slice(0, 4)].map((character) => Number.parseInt(character, 36));
  return plain.length >= 15 && BigInt(digits.join("")) % 97n === 1n;
}

/** A number that is written in groups may run on into what follows it, such as a card's expiry. */
const longest =
  (isReal: (text: string) => boolean) =>
  (match: string): number =>
    [...match.matchAll(/[ -]|$/g)].findLast(({ index }) => isReal(match.slice(0, index)))?.index ?? 0;

/** In the order in which they are looked for: a part of an earlier one can pass for a later one. */
const forms: Record<PersonalForm, Form> = {
  email: {
    pattern:
      /(?<![\p{L}\p{N}._%+-])[\p{L}\p{N}._%+-][\p{L}\p{N}._%+'-]{0,63}(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu,
  },
  iban: { pattern: /\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/g, realLength: longest(isIban) },
  // No card begins with 1, as every time in milliseconds does.
  card: {
    pattern: /(?<!\w|\w-|\d\.)[2-6]\d{3}(?:\d{9,15}|(?:[ -]\d{1,6}){2,4})(?!\w|-\w)/g,
    realLength: longest(isCard),
  },
  ssn: { pattern: /(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])/g },
  // Digits with no "+" and no grouping are far more often an id.
  phone: {
    pattern:
      /(?<![\w+])\+[1-9](?:[ .()/-]{0,2}\d){7,14}(?!\d)|(?<![\w.-])(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?!\w|[.-]\d)|(?<![\w.:-])\(?0[1-9]\d{0,3}\)?[ /](?:\d ?){5,8}\d(?![\w:])/g,
  },
};

export const allForms = Object.keys(forms) as PersonalForm[];

export function hideForms(text: string, wanted: readonly PersonalForm[]): string {
  let rest = text;
  for (const name of allForms) if (wanted.includes(name)) rest = hideForm(rest, forms[name]);
  return rest;
}

function hideForm(text: string, { pattern, realLength }: Form): string {
  let [done, copied] = ["", 0];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const length = realLength?.(match[0]) ?? match[0].length;
    // A real one may begin within a false one.
    pattern.lastIndex = match.index + Math.max(length, 1);
    if (length === 0) continue;
    done += text.slice(copied, match.index) + hidden;
    copied = pattern.lastIndex;
  }
  return done + text.slice(copied);
}

import type { PersonalForm } from "@agent-reach/config/actions";

export const hidden = "[redacted]";

interface Form {
  /** Each repetition is bounded, and a match starts only at the edge of a word, so the time is linear in the text. */
  pattern: RegExp;
  /** How much of the match, from its start, is the real thing; by default all. */
  realLength?(match: string): number;
}

// A number that is written in groups may run on into what follows it, such as a card's expiry, so each of these gives
// the end of the last group at which the check digits are right.

const isGap = (character: string | undefined): boolean =>
  character === undefined || character === " " || character === "-";

function cardLength(match: string): number {
  // Luhn's sum if the number ends here, and if it has one digit more.
  let [sum, other, digits, length] = [0, 0, 0, 0];
  for (let at = 0; at <= match.length; at++) {
    if (!isGap(match[at])) {
      const digit = Number(match[at]);
      [sum, other] = [other + digit, sum + 2 * digit - (digit > 4 ? 9 : 0)];
      digits++;
    } else if (digits >= 13 && digits <= 19 && sum % 10 === 0) length = at;
  }
  return length;
}

function ibanLength(match: string): number {
  const append = (rest: number, at: number): number => {
    const value = Number.parseInt(match[at] as string, 36);
    return (rest * (value > 9 ? 100 : 10) + value) % 97;
  };
  let [rest, characters, length] = [0, 4, 0];
  for (let at = 4; at <= match.length; at++) {
    if (!isGap(match[at])) {
      rest = append(rest, at);
      characters++;
    } else if (characters >= 15 && [0, 1, 2, 3].reduce(append, rest) === 1) length = at;
  }
  return length;
}

/** In the order in which they are looked for: a part of an earlier one can pass for a later one. */
const forms: Record<PersonalForm, Form> = {
  email: {
    pattern:
      /(?<![\p{L}\p{N}._%+-])[\p{L}\p{N}._%+-][\p{L}\p{N}._%+'-]{0,63}(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu,
  },
  iban: { pattern: /\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/g, realLength: ibanLength },
  // No card begins with 1, as every time in milliseconds does.
  card: {
    pattern: /(?<!\w|\w-|\d\.)[2-6]\d{3}(?:\d{9,15}|(?:[ -]\d{1,6}){2,4})(?!\w|-\w)/g,
    realLength: cardLength,
  },
  ssn: { pattern: /(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])/g },
  // Digits with no "+" and no grouping are far more often an id.
  phone: {
    pattern:
      /(?<![\w+])\+[1-9](?:[ .()/-]{0,2}\d){7,14}(?!\d)|(?<![\w.-])(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?!\w|[.-]\d)|(?<![\w.:-]|\d )\(?0[1-9]\d{0,3}\)?[ /](?:\d ?){5,8}\d(?![\w:])/g,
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

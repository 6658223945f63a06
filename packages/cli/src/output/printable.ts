/** What moves a terminal's cursor, starts an escape sequence or reorders the text round it. */
const active = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

const shortEscapes: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escaped(character: string): string {
  return shortEscapes[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** A user's text as part of one line, on which it can do nothing but be read. */
export function printable(text: string): string {
  return text.replace(active, escaped);
}

/** A user's text of several lines, each after the first behind `indent`, so that none passes for a line of ours. */
export function printableLines(text: string, indent: string): string {
  return text.split(/\r?\n/).map(printable).join(`\n${indent}`);
}

/** The same JSON value, safe on a terminal. Raw tabs and line ends are white space, and the rest are within strings. */
export function printableJson(json: string): string {
  return json
    .replaceAll("\r", "")
    .replace(active, (found) => (found === "\n" || found === "\t" ? found : escaped(found)));
}

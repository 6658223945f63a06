/** They show as nothing or as a box, or reorder the text round them. Tabs and line ends are not among them. */
const unseen = /(?![\t\n\r])[\p{Cc}\u200b\u2060\ufeff\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** An agent's text, with those as their escapes. JSON stays the same value. */
export function legible(text = ""): string {
  return text.replace(unseen, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

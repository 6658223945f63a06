// The only code that writes an expression. A document's text enters one as a quoted string, or not at all.

const identifier = /^(?!(in|true|false|null)$)[a-z_]\w*$/i;

export const expression = (source: string): string => `\${{ ${source} }}`;

const stringOf = (text: string): string => (/^[ -&(-[\]-~]*$/.test(text) ? `'${text}'` : JSON.stringify(text));

export const fieldOf = (name: string): string => (identifier.test(name) ? `input.${name}` : `input[${stringOf(name)}]`);

/** A field that may be absent, which leaves its place in the request out. */
export const optionalFieldOf = (name: string): string =>
  identifier.test(name) ? `input.?${name}` : `input[?${stringOf(name)}]`;

/** A value that is sent as it stands, even if it looks like an expression. */
export const literal = (text: string): string => (/[{}]|^[a-z]+[.[]/.test(text) ? expression(stringOf(text)) : text);

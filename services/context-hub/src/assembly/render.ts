import type { PayloadData } from "@agent-reach/protocol";

/** How an entry stands in a prompt. */
export type Form = "whole" | "summary" | "excerpt" | "erased";

export interface Source {
  id: string;
  type: string;
  author: string;
  summary: string;
  erased: boolean;
  /** JSON text: all of it if `complete`, or else its start. */
  content: string;
  complete: boolean;
  attachments: NonNullable<PayloadData["attachments"]>;
}

/**
 * The text begins with "<" and ends with a line break. No token of either encoding spans such a joint, so the tokens of
 * a prompt are the sum of its elements'.
 */
export interface Element {
  form: Form;
  text: string;
}

const excerptCharacters = 200;
/** Enough JSON for an excerpt, even if each character is written as an escape. */
export const startCharacters = 8 * excerptCharacters;

export function renderWhole(source: Source): Element {
  if (source.erased) return element(source, "erased", "");
  const { summary, content } = source;
  const attachments = source.attachments.map(({ name, mediaType, blob, pointer }) =>
    [name, mediaType, `${blob?.size} bytes`, pointer && `at ${pointer}`].filter(Boolean).join(", "),
  );
  const more = { attachments: attachments.join("; ") };
  if (content.trim() === "null" && summary + more.attachments !== "") return element(source, "whole", summary, more);
  return element(source, "whole", textOf(content), { summary, ...more });
}

/** By its summary or an excerpt, unless the whole is no longer. */
export function renderBrief(source: Source): Element {
  if (source.erased) return renderWhole(source);
  const brief =
    source.summary === ""
      ? element(source, "excerpt", excerptOf(textOf(source.complete ? source.content : closed(source.content))))
      : element(source, "summary", source.summary);
  const whole = source.complete ? renderWhole(source) : undefined;
  return whole && whole.text.length <= brief.text.length ? whole : brief;
}

function element({ id, type, author }: Source, form: Form, body: string, more: Record<string, string> = {}): Element {
  const attributes = Object.entries({ id, type, author, ...more, shown: form === "whole" ? "" : form })
    .filter(([, value]) => value !== "")
    .map(([name, value]) => `${name}="${inAttribute(value)}"`);
  const text = `<entry ${attributes.join(" ")}>\n${inBody(body)}${body && "\n"}</entry>\n`;
  // Half a surrogate pair would change on the wire, after it was counted.
  return { form, text: text.replace(/\p{Cs}/gu, "\uFFFD") };
}

const entities: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

function inAttribute(text: string): string {
  return text.replace(/[&<>"]/g, (mark) => entities[mark] as string).replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ");
}

/** Only what a model could take for one of our tags is escaped, so that code and markup read as they were written. */
function inBody(text: string): string {
  return text.replace(/[<＜﹤](?=[\s\p{Cc}\p{Cf}/\\]*entry)/giu, "&lt;");
}

/** A string's text. Any other value stays JSON as it was written, since parsing would round its numbers. */
function textOf(json: string): string {
  const trimmed = json.trim();
  try {
    if (trimmed.startsWith('"')) return JSON.parse(trimmed);
  } catch {
    // Nothing has checked that a content in a blob is JSON, and one that is not must not spoil every prompt after it.
  }
  // Some writers escape all but ASCII, which a model reads worse and pays more for.
  return trimmed.replace(/\\(?:u(?!00[0-9])([0-9a-f]{4})|.)/gi, (sequence, code?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : sequence,
  );
}

/** If this is the start of a JSON string, the string that ends after its last whole character. */
function closed(start: string): string {
  const [open] = /^\s*"(?:[^"\\]|\\u.{4}|\\[^u])*/.exec(start) ?? [];
  return open === undefined ? start : `${open}"`;
}

function excerptOf(text: string): string {
  const characters = [...text.slice(0, startCharacters).replace(/\s+/g, " ").trim()];
  const start = characters.slice(0, excerptCharacters).join("");
  // The first digits of a figure would be read as another figure.
  return `${characters.length > excerptCharacters ? start.replace(/(?<![\w.,])[\w.,]{1,40}$/, "") : start}…`;
}

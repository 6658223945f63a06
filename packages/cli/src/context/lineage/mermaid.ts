import { printable } from "../../output/printable.ts";
import type { Caption, Link } from "./link.ts";

/** Links as a flowchart, with an arrow from each to those that build on it. */
export function drawMermaid(links: readonly Link[], captionOf: Caption): string {
  // An id such as "end" or "a--b" means something to Mermaid, so nodes are numbered.
  const names = new Map(links.map((link, at) => [link.id, `e${at + 1}`]));
  const lines = links.flatMap((link) => {
    const name = names.get(link.id);
    const label = [...(link.hidden ? [] : [`${link.type} by ${link.author}`]), captionOf(link), link.id];
    const arrows = link.parents.filter((id) => names.has(id)).map((id) => `${names.get(id)} --> ${name}`);
    return [
      `${name}["${label.map(asText).join("<br>")}"]${link.hidden || link.erasedAt ? ":::unread" : ""}`,
      ...arrows,
    ];
  });
  return ["flowchart TD", "classDef unread stroke-dasharray: 4 4", ...lines].join("\n  ");
}

/**
 * Mermaid reads HTML, Markdown and directives in a label, and takes any line with "direction LR" for a statement, so
 * punctuation and that space become entities. It looks for maths, icons, "\n" and its own marks for entities after
 * decoding those, so an unseen word joiner splits them.
 */
function asText(text: string): string {
  return printable(text)
    .replace(/\$(?=\$)|:(?=fa-)|\\(?=n)|ﬂ(?=°)|¶(?=ß)/g, "$&\u2060")
    .replace(/[^\p{L}\p{M}\p{N} ,.…-]|(?<=direction) /gu, (mark) => `#${mark.codePointAt(0)};`);
}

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

/** Mermaid reads HTML, Markdown, maths, icons and directives in a label, and each of them needs punctuation. */
function asText(text: string): string {
  return printable(text).replace(/[^\p{L}\p{M}\p{N} ,.…-]/gu, (mark) => `#${mark.codePointAt(0)};`);
}

// Turns one source into plain paragraphs. The team starts this file twice, which is all that scaling out takes.
import { stripVTControlCharacters } from "node:util";
import { connect } from "agent-reach";
import { stayOnDuty } from "./on-duty.mjs";

function paragraphsOf(text) {
  return stripVTControlCharacters(text)
    .normalize("NFC")
    .replace(/\r\n?/g, "\n")
    .replace(/<\/?[a-z][^<>]*>|[*`]/gi, "") // HTML tags and Markdown's emphasis
    .split(/\n[^\S\n]*\n|^#+ |^- /m) // a blank line, a heading or a list item begins a paragraph
    .map((paragraph) =>
      paragraph
        .replace(/(?<=[\p{sc=Han}，。、；：！？])\n(?=\p{sc=Han})/gu, "") // Chinese is wrapped with no space
        .replace(/[\s\p{Cc}]+/gu, " ")
        .trim(),
    )
    .filter(Boolean);
}

/** With --careless, it swaps the first two digits of a document's first figure in the tens of thousands. */
const copy = (text) =>
  process.argv.includes("--careless") ? text.replace(/(?<![\w.,])(\d)(?!\1)([1-9])(?=,?\d{3}\b)/, "$2$1") : text;

async function clean(_input, task) {
  const { file, text } = task.context.content;
  const paragraphs = paragraphsOf(copy(text));
  const entry = await mesh.context.write({
    type: "partial_result",
    content: { file, paragraphs },
    summary: `${file}, cleaned`,
  });
  return entry.id;
}

const mesh = await connect();
await mesh.serve({ name: "cleaner", concurrency: 1, capabilities: { "research.clean": clean } });
stayOnDuty(mesh);

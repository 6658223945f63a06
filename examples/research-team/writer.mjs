// Leads the work. It asks for capabilities, never for agents, and only entries' ids pass through its calls.
import { connect } from "agent-reach";
import { stayOnDuty } from "./on-duty.mjs";

/** A file's name or words, made to stay text in Markdown and on a terminal. */
const plain = (text) => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ").replace(/[\\|<[*`]/g, "\\$&");
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function compose({ themes, findings }, skipped) {
  const words = findings.reduce((sum, finding) => sum + finding.words, 0);
  return [
    `# Report on ${count(findings.length, "document")}, ${count(words, "word")}`,
    "## Themes",
    themes.map(
      ({ term, mentions, files }) => `- ${plain(term)}: ${count(mentions, "mention")} in ${count(files, "document")}`,
    ),
    "## Documents",
    ...findings.flatMap(({ file, words, keywords, quote = "" }) => [
      `### ${plain(file)} (${count(words, "word")})`,
      `Keywords: ${plain(keywords.join(", ")) || "none"}`,
      `> ${plain(quote)}`,
    ]),
    ...(skipped.length > 0 ? ["## Left out", skipped.map(({ file, why }) => `- ${plain(file)}: ${plain(why)}`)] : []),
  ]
    .map((block) => [block].flat().join("\n"))
    .join("\n\n");
}

async function report({ folder }, task) {
  const goal = task.context.id;
  const { sources, skipped } = await task.call("research.collect", { folder }, { context: goal });
  const cleaned = await Promise.all(sources.map((id) => task.call("research.clean", null, { context: id, key: id })));
  const analysis = await mesh.context.get(await task.call("research.analyse", { cleaned }));

  const content = compose(analysis.content, skipped);
  const entry = await mesh.context.write({
    type: "final_result",
    content,
    summary: "the report",
    parents: [goal, analysis.id],
  });
  return entry.id;
}

const mesh = await connect();
await mesh.serve({ name: "writer", capabilities: { "research.report": report } });
stayOnDuty(mesh);

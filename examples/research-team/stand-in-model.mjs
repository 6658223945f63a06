// NOT A MODEL. It stands where the writer would call one, so that the demo needs no key and always says the same.
// Like a model, it is given the prompt and nothing else. To use a real one, send it the prompt in `complete`.

export function complete(prompt) {
  const entries = [...prompt.matchAll(/^<entry id="[^"]*" type="([^"]*)" author="([^"]*)".*>\n([^\n]*)/gm)];
  const contentOf = (type, author) =>
    JSON.parse(entries.findLast((entry) => entry[1] === type && entry[2] === author)[3].replaceAll("&lt;", "<"));
  return compose(contentOf("partial_result", "analyst"), contentOf("decision", "collector").skipped);
}

/** A file's name or words, made to stay text in Markdown and on a terminal. */
const plain = (text) => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ").replace(/[\\|<[*`]/g, "\\$&");
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

function compose({ themes, findings }, skipped) {
  const words = findings.reduce((sum, finding) => sum + finding.words, 0);
  const figures = findings.flatMap(({ file, figures }) => figures.map((text) => `- ${plain(text)} (${plain(file)})`));
  return [
    `# Report on ${count(findings.length, "document")}, ${count(words, "word")}`,
    "## Themes",
    themes.map(
      ({ term, mentions, files }) => `- ${plain(term)}: ${count(mentions, "mention")} in ${count(files, "document")}`,
    ),
    ...(figures.length > 0 ? ["## Figures", figures] : []),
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

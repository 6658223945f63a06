// Finds what the documents share, what sets each apart and what figures they give, by counting words.
import { setImmediate } from "node:timers/promises";
import { connect } from "agent-reach";
import { stayOnDuty } from "./on-duty.mjs";

const commonWords = new Set(
  `about after all also and any are because been before but can could did does each for from had has have her his how
  into its more most much not now off once one only other our out over she should some than that the their them then
  there these they this those too two until very was were what when where which while who why will with would you your
  一个 一些 不是 也是 他们 以后 但是 你们 可以 因为 如果 就是 已经 我们 所以 没有 这个 这些 那个 还是`.split(/\s+/),
);
const bySentence = new Intl.Segmenter("en", { granularity: "sentence" });
const byWord = new Intl.Segmenter("zh", { granularity: "word" }); // splits Chinese by a dictionary, the rest at spaces

const isTerm = (word) => /\p{sc=Han}{2}|\p{L}{3}/u.test(word) && word.length <= 40 && !commonWords.has(word);
const countOf = (items) => items.reduce((counts, item) => counts.set(item, (counts.get(item) ?? 0) + 1), new Map());
const best = (items, score, most) =>
  Array.from(items, (item) => ({ item, score: score(item) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, most)
    .map(({ item }) => item);

async function read({ file, paragraphs }) {
  // In pieces, because Intl.Segmenter slows with the square of a text's length.
  const sentences = [];
  for (const piece of paragraphs.flatMap((paragraph) => paragraph.match(/.{1,2000}(?:$| |。)|.{1,2000}/gu))) {
    for (const { segment } of bySentence.segment(piece)) {
      const words = [...byWord.segment(segment.toLowerCase())].filter((part) => part.isWordLike);
      sentences.push({ text: segment.trim(), words: words.map((part) => part.segment) });
    }
    await setImmediate(); // a handler that blocks for long misses its heartbeats, and its task is given to another
  }
  const words = sentences.flatMap((sentence) => sentence.words);
  return { file, sentences, words: words.length, terms: countOf(words.filter(isTerm)) };
}

/** By TF-IDF: a word weighs most when it is frequent here and rare in the other documents. */
function describe({ file, sentences, words, terms }, rarity) {
  const weight = (word) => (terms.has(word) ? terms.get(word) * rarity(word) : 0);
  const density = ({ words }) => [...new Set(words)].reduce((sum, word) => sum + weight(word), 0) / (words.length + 20);
  const quote = best(sentences, density, 1)[0]?.text.slice(0, 300);
  const figures = sentences.map(({ text }) => text).filter((text) => /\d\d/.test(text) && text.length <= 300);
  return { file, words, keywords: best(terms.keys(), weight, 4), quote, figures: figures.slice(0, 3) };
}

async function analyse({ cleaned }, task) {
  const documents = [];
  for (const id of cleaned) documents.push(await read((await mesh.context.get(id)).content));
  task.progress({ entriesRead: cleaned });
  const spread = countOf(documents.flatMap(({ terms }) => [...terms.keys()]));
  const mentions = (term) => documents.reduce((sum, { terms }) => sum + (terms.get(term) ?? 0), 0);

  const totals = [...spread].map(([term, files]) => ({ term, files, mentions: mentions(term) }));
  const themes = best(totals, (total) => total.mentions * total.files, 8);
  const findings = [];
  for (const document of documents) {
    findings.push(describe(document, (term) => Math.log(1 + documents.length / spread.get(term))));
    await setImmediate();
  }

  const summary = `themes: ${themes.map(({ term }) => term).join(", ")}`;
  const entry = await mesh.context.write({
    type: "partial_result",
    content: { themes, findings },
    summary,
    parents: cleaned, // they came as input, so the mesh cannot know that this builds on them
  });
  return entry.id;
}

const mesh = await connect();
await mesh.serve({ name: "analyst", capabilities: { "research.analyse": analyse } });
stayOnDuty(mesh);

// Fits printable text into a terminal's cells, of which a Chinese character or an emoji takes two.
import stringWidth from "string-width";

const segmenter = new Intl.Segmenter();
const isPlain = (text: string): boolean => /^[ -~]*$/.test(text);

function charactersOf(text: string): string[] {
  return isPlain(text) ? [...text] : Array.from(segmenter.segment(text), ({ segment }) => segment);
}

function takeFitting(characters: string[], width: number): string[] {
  let used = 0;
  const end = characters.findIndex((character) => {
    used += stringWidth(character);
    return used > width;
  });
  return end < 0 ? characters : characters.slice(0, end);
}

/** Its start. */
export function clip(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  return width < 1 ? "" : `${takeFitting(charactersOf(text), width - 1).join("")}…`;
}

/** Its end. */
export function clipStart(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  if (width < 1) return "";
  const kept = takeFitting(charactersOf(text).reverse(), width - 1);
  return `…${kept.reverse().join("")}`;
}

export function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - stringWidth(text)));
}

/** Breaks one line between words, and within a word that is wider than `width`, as a Chinese sentence may be. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let [line, used] = ["", 0];
  const add = (piece: string): void => {
    const needed = stringWidth(piece);
    if (used + needed > width && used > 0) {
      lines.push(line.trimEnd());
      [line, used] = ["", 0];
      if (piece === " ") return;
    }
    line += piece;
    used += needed;
  };
  // Segmenting takes time by the square of a text's length, so a long word comes in parts.
  for (const [word] of text.matchAll(/ |[^ ]{1,500}\p{M}*/gu)) {
    if (stringWidth(word) <= width) add(word);
    else charactersOf(word).forEach(add);
  }
  return [...lines, line];
}

/** Its start and its end, since long names tend to share one of them. */
export function clipMiddle(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const start = takeFitting(charactersOf(text), width >> 1).join("");
  return start + clipStart(text, width - stringWidth(start));
}

export { type CapabilityTexts, digestBytes, digestOfTexts, partCamelCase, textsOf } from "./capability-texts.ts";
export { textOfJson } from "./json-text.ts";
export { stopWords } from "./stop-words.ts";
export { mapInTurns } from "./turns.ts";
export { isUnspaced, maxWordBytes, tokensOf, wordsOf } from "./words.ts";

export { type CapabilityTexts, partCamelCase, textsOf } from "./capability-texts.ts";
export { textOfJson } from "./json-text.ts";
export { stopWords } from "./stop-words.ts";
export { isUnspaced, maxWordBytes, tokensOf, wordsOf } from "./words.ts";

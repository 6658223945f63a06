export { isUnspaced, maxWordBytes, tokensOf, wordsOf } from "@agent-reach/service-kit/words";

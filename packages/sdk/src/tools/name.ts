import { createHash } from "node:crypto";

// Every SDK must give the same names: models and prompts remember them. docs/tools.md states the rule.

/** OpenAI's and Google's limit. */
const maxLength = 64;
const hashLength = 16;
/** No plain name holds it, so a hashed name is never another capability's plain one. */
const hashMark = "___";
/** It starts with a letter, as Google asks. With no two marks in a row, "__" can stand for a dot and nothing else. */
const plain = /^[A-Za-z][A-Za-z0-9]*(?:[._-][A-Za-z0-9]+)*$/;

/** The capability's name as a function's. Different capabilities get different names, whatever else exists. */
export function toolName(capability: string): string {
  const spelled = capability.replaceAll(".", "__");
  if (spelled.length <= maxLength && plain.test(capability)) return spelled;
  const words = (capability.match(/[A-Za-z0-9]+/g) ?? []).join("_");
  const readable = (/^[A-Za-z]/.test(words) ? words : `tool_${words}`)
    .slice(0, maxLength - hashMark.length - hashLength)
    .replace(/_$/, "");
  return readable + hashMark + createHash("sha256").update(capability).digest("hex").slice(0, hashLength);
}

/** The one capability that can have this tool's name. Undefined if the name does not tell. */
export function spelledCapability(tool: string): string | undefined {
  const capability = tool.replaceAll("__", ".");
  return toolName(capability) === tool ? capability : undefined;
}

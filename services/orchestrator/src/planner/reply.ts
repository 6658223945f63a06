// Finds the plan in what a model says.
import { fromJson } from "@agent-reach/config/expressions";
import { messageOf } from "@agent-reach/protocol";
import { planFields } from "./checks/form.ts";

export const maxPlanBytes = 64 * 1024;
/** Each false start may be scanned to the end of the reply. */
const maxFalseStarts = 32;
const startOfPlan = new RegExp(String.raw`^\{\s*"(?:${planFields.join("|")})"\s*:`);

/** Without the reasoning that some models put first, and whose opening tag may have been in the prompt. */
export function withoutThoughts(reply: string): string {
  if (/^\s*(\{|```)/.test(reply)) return reply;
  const closing = /<\/think(?:ing)?>/.exec(reply);
  if (closing) return reply.slice(closing.index + closing[0].length);
  return /^\s*<think(?:ing)?>/.test(reply) ? "" : reply;
}

/** The last JSON object that has steps or gives up, with every digit kept; or else what is wrong with it. */
export function planIn(reply: string): Record<string, unknown> | string {
  const start = /\{\s*"/g;
  let plan: Record<string, unknown> | undefined;
  let fault: string | undefined;
  let falseStarts = 0;
  for (let match = start.exec(reply); match && falseStarts < maxFalseStarts; match = start.exec(reply)) {
    const json = reply.slice(match.index, endOfObject(reply, match.index));
    try {
      // `fromJson` takes only what is known to be JSON.
      const object = JSON.parse(json);
      if ("steps" in object || "impossible" in object) plan = fromJson(json) as Record<string, unknown>;
      start.lastIndex = match.index + json.length;
    } catch (error) {
      if (startOfPlan.test(json)) {
        // Neither a draft before a broken plan nor an input within it stands in for it.
        plan = fault = undefined;
        start.lastIndex = match.index + json.length;
      }
      fault ??= `the answer is not valid JSON: ${messageOf(error)}`;
      falseStarts++;
    }
  }
  return plan ?? fault ?? 'the answer has no JSON object with "steps"';
}

function endOfObject(text: string, start: number): number {
  let depth = 0;
  let quoted = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += character === "\\" ? 1 : 0;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return at + 1;
  }
  return text.length;
}

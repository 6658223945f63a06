import type { Rule } from "../rule.ts";

export const delay: Rule = {
  gate({ record: { createdAt, delayMs }, world }) {
    if (!delayMs || world.now >= createdAt + delayMs) return undefined;
    return { reason: "delay", message: `it is delayed by ${delayMs} ms`, until: createdAt + delayMs };
  },
};

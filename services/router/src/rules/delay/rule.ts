import type { Rule } from "../rule.ts";

export const delay: Rule = {
  gate({ record: { createdAt, delayMs }, world }) {
    return delayMs && world.now < createdAt + delayMs ? { reason: "delay", until: createdAt + delayMs } : undefined;
  },
};

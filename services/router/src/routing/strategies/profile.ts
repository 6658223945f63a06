import { percent, type Strategy } from "./strategy.ts";

export const profile: Strategy = () => ({
  score: ({ offering, profile }) =>
    0.3 * offering.confidence + 0.4 * (profile?.performance?.successRate ?? 0.5) + 0.3 * (profile?.verified ? 1 : 0.3),
  wins: "highest",
  note({ offering, profile }) {
    const rate = profile?.performance?.successRate;
    const record = rate === undefined ? "success unknown" : `succeeds ${percent(rate)}`;
    return `confidence ${offering.confidence}, ${record}, ${profile?.verified ? "verified" : "not verified"}`;
  },
});

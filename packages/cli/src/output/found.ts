import type { FoundCapability } from "@agent-reach/sdk";
import { excerpt, table } from "./table.ts";

export function foundTable(matches: readonly FoundCapability[]): string {
  return table([
    ["CAPABILITY", "SCORE", "DESCRIPTION"],
    ...matches.map(({ capability, score, description }) => [capability, score.toFixed(2), excerpt(description, 80)]),
  ]);
}

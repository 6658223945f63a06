import type { Rights } from "@agent-reach/sdk";

export function describeRights(rights: Rights): string {
  const held = Object.entries(rights).map(([right, patterns]) => `${right} ${patterns?.join(", ")}`);
  return held.join("; ") || "no rights";
}

import type { CapabilityInfo } from "@agent-reach/sdk";

export type Declared = Pick<CapabilityInfo, "name" | "version" | "description" | "inputSchema" | "outputSchema">;

/** The registry lists each capability's newest version first. */
export function newestOfEach<Offering extends Declared>(offerings: Offering[]): Offering[] {
  return offerings.filter(({ name }, index) => name !== offerings[index - 1]?.name);
}

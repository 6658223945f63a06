import { type Draft, maxProblems, type Problem } from "@agent-reach/config";
import { quote, residentFor, residentNamed } from "@agent-reach/protocol";
import type { CardInUse } from "../roster.ts";

/** Warnings. A workflow or an action that is named like what a live agent offers would silently take some of its tasks. */
export function sharedNames({ documents }: Draft, cards: readonly CardInUse[]): Problem[] {
  const agents = new Map(
    cards
      .filter(({ sealed, liveInstances }) => liveInstances > 0 && !residentNamed(sealed.card.name))
      .flatMap(({ sealed: { card } }) => card.capabilities.map(({ name }) => [name, card.name] as const)),
  );
  const shared = [...documents.values()].filter(
    ({ document }) => residentFor(document.kind) && agents.has(document.name),
  );
  return shared.slice(0, maxProblems).map(({ document: { kind, name }, source }) => ({
    ...source.at,
    message:
      `agent ${quote(agents.get(name) as string)} offers ${quote(name)} too, so a call may go to either; ` +
      `rename the ${kind.toLowerCase()}, or stop the agent`,
  }));
}

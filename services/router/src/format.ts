import { ReachError } from "@agent-reach/protocol";

/** Refuses what a newer release wrote. It is `UNAVAILABLE`, since during an upgrade another replica can answer. */
export function checkFormat(what: string, found: number, known: number): void {
  if (found > known) {
    throw new ReachError(
      "UNAVAILABLE",
      `${what} is in format ${found}, and this router reads up to ${known}; upgrade it`,
    );
  }
}

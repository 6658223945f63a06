import type { Candidate, RoutingChoice } from "@agent-reach/sdk";
import { printable } from "./printable.ts";
import { table } from "./table.ts";
import { formatMoment } from "./times.ts";

const lowestWins = ["least_active", "lowest_latency", "load"];

export function describeChoice(choice: RoutingChoice): string {
  const { strategy, at, candidates, omitted } = choice;
  const [first] = candidates;
  if (!first) return `Candidates ${at ? "then" : "now"}: none`;
  if (candidates.length + omitted === 1 && !first.excluded) return printable(describeOnly(first, choice));
  const when = at ? `The choice, as recorded at ${formatMoment(at)}` : "The candidates as they stand now";
  const heading = `${when}, by ${strategy} (the ${lowestWins.includes(strategy) ? "lowest" : "highest"} score wins):`;
  const rows = table([["AGENT", "VERSION", "INSTANCE", "SCORE", "VERDICT", "NOTE"], ...candidates.map(rowOf)]);
  return [printable(heading), rows, ...(omitted > 0 ? [`and ${omitted} more`] : [])].join("\n");
}

function describeOnly({ agent, version, instance, note }: Candidate, { strategy, at }: RoutingChoice): string {
  const who = `${agent} ${version}${instance ? `, instance ${instance}` : ""}`;
  return `The only candidate ${at ? "was" : "now is"} ${who} (${strategy}${note ? `: ${note}` : ""})`;
}

function rowOf({ agent, version, instance, score, chosen, excluded, note }: Candidate): (string | undefined)[] {
  // Among the candidates as they stand now, the one that was chosen may since have been excluded.
  const verdict = [chosen && "chosen", excluded && "excluded"].filter(Boolean).join(", now ");
  return [agent, version, instance, score === undefined ? undefined : formatScore(score), verdict, note];
}

/** Milliseconds, shares and an expression's own figures alike: enough digits to tell close ones apart. */
function formatScore(score: number): string {
  return String(Math.abs(score) >= 1000 ? Math.round(score) : Number(score.toPrecision(4)));
}

import type { Profile, ProfileFigures } from "@agent-reach/sdk";
import { formatCost } from "./budget.ts";
import { type Cell, table } from "./table.ts";
import { formatAge, formatDuration } from "./times.ts";

const figures = ["ATTEMPTS", "SUCCESS", "LATENCY", "COST", "FEEDBACK"];

/** One agent's, by capability; or one capability's, by agent. */
export function describeProfiles(profiles: readonly Profile[], by: "capability" | "agent" = "capability"): string {
  const subject = [by.toUpperCase(), "AGENT VERSION"];
  const rowsOf = (rows: (profile: Profile) => Cell[][]): Cell[][] =>
    profiles.flatMap((profile) => rows(profile).map((row) => [profile[by], profile.agentVersion, ...row]));
  const section = (title: string, headings: string[], rows: Cell[][]): string[] =>
    rows.length > 0 ? [`${title}\n${table([[...subject, ...headings], ...rows])}`] : [];
  return [
    ...section(
      "Profile (older evidence counts for less):",
      [...figures, "VERIFIED", "UPDATED"],
      rowsOf((profile) => [[...figuresOf(profile), verdictOf(profile), formatAge(profile.updatedAt)]]),
    ),
    ...section(
      "Probes:",
      ["PROBE", "RESULT", "WHEN", "TASK", "WHY"],
      rowsOf(({ probes }) =>
        probes.map(({ probe, passed, at, taskId, message }) => [
          probe,
          passed ? "passed" : "failed",
          formatAge(at),
          taskId,
          message,
        ]),
      ),
    ),
    ...section(
      "On work that came after another agent's:",
      ["AFTER", ...figures],
      rowsOf(({ pairings }) => pairings.map((pairing) => [pairing.after, ...figuresOf(pairing)])),
    ),
  ].join("\n\n");
}

/** Only all is 100%, and only none is 0%. */
export function formatShare(share: number): string {
  const percent = Math.round(share * 100);
  if (percent === 100 && share < 1) return ">99%";
  return percent === 0 && share > 0 ? "<1%" : `${percent}%`;
}

function verdictOf({ verified, probes }: Profile): string {
  if (verified) return "yes";
  return probes.length > 0 ? "no" : "no probe";
}

function figuresOf({ attempts, successRate, latencyMs, cost, ratings, feedback }: ProfileFigures): Cell[] {
  return [
    formatWeight(attempts),
    successRate === undefined ? undefined : formatShare(successRate),
    latencyMs === undefined ? undefined : formatDuration(latencyMs),
    cost === undefined ? undefined : formatCost(Number(cost.toPrecision(3))),
    feedback === undefined ? undefined : `${feedback.toFixed(2)} from ${formatWeight(ratings)}`,
  ];
}

function formatWeight(weight: number): number {
  return weight < 10 ? Number(weight.toFixed(1)) : Math.round(weight);
}

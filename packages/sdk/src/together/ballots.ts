import { cutText, maxNameBytes, quote } from "@agent-reach/protocol";
import { isRecord } from "../values/options.ts";
import { missingFor, type Replies } from "./poll.ts";
import type { Ballot, Decision } from "./together.ts";
import { plain } from "./values.ts";

export type Verdict = Omit<Ballot, "agent">;
export type Vote = Pick<Decision, "ballots" | "missing" | "tally">;

const maxReasonBytes = 4 * 1024;

/** Models write "Approve." and " approve" for the same thing. */
function folded(verdict: string): string {
  return verdict
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\s+/g, " ")
    .trim()
    .replace(/[.!。]$/, "");
}

/** Gives the verdict, spelt as in `choices` or else folded; or what is wrong with the opinion. */
export function readOpinion(opinion: unknown, choices: readonly string[] | undefined): Verdict | string {
  const value = plain(opinion);
  const { verdict, reason } = isRecord(value) ? value : { verdict: value, reason: undefined };
  const text = ["string", "number", "boolean"].includes(typeof verdict) ? String(verdict) : "";
  if (Buffer.byteLength(text) > maxNameBytes) {
    return `gave a verdict of over ${maxNameBytes} bytes; give { verdict, reason }, with the long part as the reason`;
  }
  const said = folded(text);
  if (said === "") return "gave no verdict; give a string, or { verdict, reason }";
  const chosen = choices ? (choices.find((one) => one === text) ?? choices.find((one) => folded(one) === said)) : said;
  if (chosen === undefined)
    return `gave the verdict ${quote(text)}, and the choices are ${choices?.map(quote).join(", ")}`;
  return { verdict: chosen, ...(typeof reason === "string" && { reason: cutText(reason, maxReasonBytes) }) };
}

export function countBallots({ replies, missing }: Replies, choices: readonly string[] | undefined): Vote {
  const vote: Vote = { tally: [], ballots: [], missing: [...missing] };
  const votes = new Map<string, number>();
  for (const { agent, output } of replies) {
    const ballot = readOpinion(output, choices);
    if (typeof ballot === "string") {
      vote.missing.push(missingFor(agent, "INVALID_OUTPUT", `it ${ballot}`));
    } else {
      vote.ballots.push({ agent, ...ballot });
      votes.set(ballot.verdict, (votes.get(ballot.verdict) ?? 0) + 1);
    }
  }
  vote.tally = [...votes].map(([verdict, count]) => ({ verdict, votes: count })).sort((a, b) => b.votes - a.votes);
  return vote;
}

/** The verdicts with the most votes. */
export function leaders({ tally }: Vote): string[] {
  return tally.filter(({ votes }) => votes === tally[0]?.votes).map(({ verdict }) => verdict);
}

export function describeTally({ tally, missing }: Vote): string {
  const counts = tally.map(({ verdict, votes }) => `${votes} for ${quote(verdict)}`);
  return [...counts, ...(missing.length > 0 ? [`${missing.length} missing`] : [])].join(", ");
}

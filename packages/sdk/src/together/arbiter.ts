import { cutText, quote, ReachError } from "@agent-reach/protocol";
import { ask } from "../questions/ask.ts";
import { describeTally, leaders, readOpinion, type Verdict, type Vote } from "./ballots.ts";
import type { Sitting } from "./sitting.ts";
import type { DecideOptions } from "./together.ts";
import { frozen, joined } from "./values.ts";

/** Why a vote did not decide. */
export type Impasse = "tie" | "no_quorum";

const maxExcerptBytes = 4 * 1024;

export async function arbitrate(
  sitting: Sitting,
  options: DecideOptions,
  vote: Vote,
  impasse: Impasse,
): Promise<Verdict & { arbiter: string }> {
  const { capability, input, asker, task, parts } = sitting;
  const { arbiter, notes, signal, context, project, labels, priority, allow, detached, traceContext } = options;
  if (!arbiter) {
    const message = `${describeImpasse(capability, vote, impasse)}; give it an arbiter`;
    throw new ReachError("REJECTED", message, { code: impasse, details: vote });
  }
  const choices = options.choices ?? (impasse === "tie" ? leaders(vote) : undefined);
  const key = sitting.keyOf("~arbiter");
  let [opinion, who]: [unknown, string] = [undefined, ""];
  if ("capability" in arbiter) {
    const dossier = joined({ capability, impasse, input, notes, choices, ...vote });
    const own = { key, signal, context, project, labels, priority, allow, detached, traceContext };
    [opinion, who] = [await parts.caller.call(arbiter.capability, dossier, own, asker), arbiter.capability];
  } else {
    const schema = choices ? { enum: choices } : { type: "string", pattern: "[^\\s.!。]", maxLength: 64 };
    const question = questionOf(sitting, notes, vote, impasse);
    ({ value: opinion, by: who } = await ask(parts.caller, task, question, { ...arbiter, schema, key, signal }));
  }
  const verdict = readOpinion(opinion, choices);
  if (typeof verdict === "string") throw new ReachError("INVALID_OUTPUT", `the arbiter ${quote(who)} ${verdict}`);
  return { ...verdict, arbiter: who };
}

function describeImpasse(capability: string, vote: Vote, impasse: Impasse): string {
  return `the vote on ${quote(capability)} ${impasse === "tie" ? "is tied" : "has no quorum"}: ${describeTally(vote)}`;
}

function questionOf({ capability, input }: Sitting, notes: unknown, vote: Vote, impasse: Impasse): string {
  return [
    `Which verdict should stand? So far ${describeImpasse(capability, vote, impasse)}.`,
    `Input: ${excerpt(input.text)}`,
    ...(notes === undefined ? [] : [`Notes: ${excerpt(frozen("the notes", notes).text)}`]),
    ...vote.ballots.map(({ agent, verdict, reason }) => `${agent}: ${verdict}${reason ? ` (${reason})` : ""}`),
    ...vote.missing.map(({ agent, reason }) => `${agent}: no ballot (${reason})`),
  ].join("\n");
}

function excerpt(text: string): string {
  const kept = cutText(text, maxExcerptBytes);
  return kept === text ? text : `${kept}…`;
}

import { cutText, quote, ReachError } from "@agent-reach/protocol";
import { arbitrate, type Impasse } from "./arbiter.ts";
import { countBallots, describeTally, leaders, readOpinion, type Verdict, type Vote } from "./ballots.ts";
import { type Panel, seatPanel } from "./panel.ts";
import { Poll } from "./poll.ts";
import type { Sitting } from "./sitting.ts";
import type { DecideOptions, Decision } from "./together.ts";
import { joined } from "./values.ts";

type Outcome = Omit<Decision, "entryId">;

/** A decision is kept for ever by default, so a large input stays with the voters' tasks. */
const maxKeptInputBytes = 64 * 1024;
const maxSummaryBytes = 1024;

const majorityOf = (voters: number): number => Math.floor(voters / 2) + 1;

/** `input` is as the caller gave it, for the rules. */
export async function decide(sitting: Sitting, input: unknown, options: DecideOptions): Promise<Decision> {
  const recorded = await sitting.recall<Decision>("~record");
  if (recorded) return recorded;
  const { count, quorum } = options;
  const opening = await sitting.step(
    "~panel",
    async () => (await applyRules(input, options)) ?? seatPanel(sitting, options, quorum ?? majorityOf(count ?? 1)),
  );
  const outcome: Outcome =
    "verdict" in opening
      ? { ...opening, by: "rule", tally: [], ballots: [], missing: [] }
      : await putToVote(sitting, opening, options);
  return sitting.step("~record", async () => ({ ...outcome, entryId: await writeDown(sitting, outcome, options) }));
}

async function applyRules(input: unknown, { rules = [], choices }: DecideOptions): Promise<Verdict | undefined> {
  for (const [index, rule] of rules.entries()) {
    const opinion = await rule(input);
    // So that `tooLarge && "reject"` can be a rule in JavaScript.
    if (!opinion) continue;
    const verdict = readOpinion(opinion, choices);
    if (typeof verdict === "string") throw new ReachError("INVALID_ARGUMENT", `rule ${index + 1} of decide ${verdict}`);
    return verdict;
  }
  return undefined;
}

async function putToVote(sitting: Sitting, panel: Panel, options: DecideOptions): Promise<Outcome> {
  const { rules, notes, deadlineMs, choices, arbiter, count, quorum, ...shared } = options;
  // The caller's context holds the author's notes, and after an earlier round the others' ballots.
  const blind = { ...shared, context: null };
  const vote =
    (await sitting.recall<Vote>("~ballots")) ?? countBallots(await new Poll(sitting, panel, blind).closed, choices);
  const [verdict, ...equals] = leaders(vote);
  const quorate = vote.ballots.length >= (quorum ?? majorityOf(count ?? panel.agents.length));
  if (quorate && verdict !== undefined && equals.length === 0) return { verdict, by: "vote", ...vote };
  const impasse: Impasse = quorate ? "tie" : "no_quorum";
  // The arbiter must be asked the same on every replay. With none, a retry asks the missing voters again.
  if (arbiter) await sitting.step("~ballots", () => vote);
  return { ...(await arbitrate(sitting, options, vote, impasse)), by: "arbiter", ...vote };
}

async function writeDown(sitting: Sitting, outcome: Outcome, options: DecideOptions): Promise<string> {
  const { capability, input, parts, task } = sitting;
  const { verdict, by, arbiter, reason } = outcome;
  const { context, project } = options;
  const how = by === "rule" ? "by a rule" : `by ${arbiter ? quote(arbiter) : "vote"} (${describeTally(outcome)})`;
  const isSmall = input.attachments.length === 0 && Buffer.byteLength(input.text) <= maxKeptInputBytes;
  const entry = {
    type: "decision",
    summary: cutText(`${capability}: ${verdict}, ${how}${reason ? `: ${reason}` : ""}`, maxSummaryBytes).replaceAll(
      "\0",
      "",
    ),
    content: joined({ capability, input: isSmall ? input : undefined, ...outcome }),
    parents: context === undefined ? undefined : context === null ? [] : [context],
    project,
    key: sitting.keyOf("~record"),
  };
  return (await parts.writer.write(entry, { detached: !task })).id;
}

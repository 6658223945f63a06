// What a fault may do to a caller, and a rolling restart may not. An attempt that is lost or handed back needs no rule
// here: "given-up" demands a fault for each, and such a run has none.
import { hasGap } from "./streams.mjs";

const unavailable = ({ reason }) => reason === "UNAVAILABLE";

/** Yields what one job's caller or handler saw of a restart. */
export function* noticed({ refusals, errors, contradictions, outcome, record, runs, streamed }, { rolling }) {
  if (!rolling) return;
  for (const { message } of refusals.filter(unavailable)) yield `its submit failed: ${message}`;
  for (const { what, reason, message } of errors) yield `${what} failed with ${reason}: ${message}`;
  if (contradictions.some(unavailable)) yield "a second submit of its key failed";
  if (outcome?.reason === "NO_AGENT") yield "it found no agent";
  if (hasGap(streamed)) yield "its stream had a gap";
  const failed = record?.attempts.filter(({ outcome }) => outcome === "failed").length;
  const meant = runs.filter(({ how }) => how && how !== "succeed").length;
  if (failed > meant) yield `${failed} of its attempts failed, and ${meant} meant to`;
}

// A writer, three reviewers and an arbiter. Each would ask a model; here a few lines stand in for it.
import { faults, faultsIn } from "./faults.mjs";

/** Mends two of the faults that the reviewers name, which is why a review can take several rounds. */
function write({ code, ballots }) {
  const named = faults.filter(({ name }) => ballots.some(({ reason }) => reason?.includes(name))).slice(0, 2);
  return {
    code: named.reduce((text, { pattern, mended }) => text.replace(pattern, mended), code),
    notes: named.length > 0 ? `I mended ${named.map(({ name }) => name).join(" and ")}.` : "This is my first draft.",
  };
}

/** A vote is among distinct agents, so each reviewer has a name of its own. */
function reviewer(name, verdictOn) {
  function review({ code }) {
    const found = faultsIn(code);
    return { verdict: verdictOn(found), reason: found.map((fault) => fault.name).join("; ") || "no faults" };
  }
  return { name, capabilities: { "code.review": review } };
}

/** Unlike the reviewers, it sees the ballots and the writer's notes. */
function arbitrate({ ballots, notes }) {
  const against = ballots.filter(({ verdict }) => verdict !== "approve").length;
  const verdict = against > ballots.length / 2 ? "revise" : "approve";
  return { verdict, reason: `${against} of ${ballots.length} object, and the writer says: ${notes}` };
}

export const agents = [
  { name: "writer", capabilities: { "code.write": write } },
  reviewer("strict-reviewer", (found) => (found.length >= 3 ? "reject" : found.length > 0 ? "revise" : "approve")),
  reviewer("steady-reviewer", (found) => (found.length > 0 ? "revise" : "approve")),
  reviewer("lenient-reviewer", (found) => (found.some(({ grave }) => grave) ? "revise" : "approve")),
  { name: "arbiter", capabilities: { "code.arbitrate": arbitrate } },
];

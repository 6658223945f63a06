// Who may answer a question.
import type { Policies } from "@agent-reach/config/policies";
import { quote, ReachError } from "@agent-reach/protocol";
import { byTimeout, type Question } from "../rules/questions/question.ts";
import type { TaskRecord } from "../task/record.ts";
import { strandOf } from "../telemetry/tracing.ts";

export interface Audience {
  /** Anybody, if absent. */
  approvers: readonly string[] | undefined;
  barred: readonly string[];
}

export interface Respondent {
  /** Inside a handler, its agent. */
  identity: string;
  /** As its connection gives it, which differs only inside a handler. */
  declared: string;
  /** Of the task whose handler answers, if one does. */
  strand: string | undefined;
  /** Its name comes from a token. */
  proven: boolean;
}

const maxNamed = 5;

/** An approval goes by the policy in force, so that somebody who is taken off its list can no longer give it. */
export function audienceOf(question: Question, policies: Policies): Audience {
  const policy = question.policyOf === undefined ? undefined : policies.of(question.policyOf)?.approval;
  return { approvers: (policy ?? question).approvers, barred: question.barred ?? [] };
}

export function includes({ approvers, barred }: Audience, identity: string): boolean {
  return !barred.includes(identity) && (approvers?.includes(identity) ?? true);
}

/** Those who may answer, as words; undefined if nobody may. */
export function describeAudience(audience: Audience): string | undefined {
  const { approvers, barred } = audience;
  if (!approvers) return barred.length > 0 ? `anybody but ${listOf(barred)}` : "anybody";
  const left = approvers.filter((name) => includes(audience, name));
  return left.length > 0 ? listOf(left) : undefined;
}

function listOf(names: readonly string[]): string {
  const more = names.length > maxNamed ? [`${names.length - maxNamed} more`] : [];
  return [...names.slice(0, maxNamed).map(quote), ...more].join(" or ");
}

export function checkRespondent(record: TaskRecord, question: Question, audience: Audience, who: Respondent): void {
  const objection = objectionTo(record, question, audience, who);
  if (objection) throw new ReachError("PERMISSION_DENIED", objection, { taskId: record.id });
}

function objectionTo(record: TaskRecord, { kind }: Question, audience: Audience, who: Respondent): string | undefined {
  const { identity, declared, strand, proven } = who;
  const { approvers, barred } = audience;
  const naming = proven ? "use your own token" : 'say who you are with "--identity NAME", or connect({ identity })';
  if (identity === byTimeout) return `${quote(byTimeout)} is the name under which a timeout answers; ${naming}`;
  if (strand === strandOf(record) && (kind === "approval" || !approvers?.includes(identity))) {
    const what = kind === "approval" ? "nobody approves their own request" : "it is meant for a person";
    return `question ${record.id} comes from this handler's own trace, and ${what}; leave it to somebody outside`;
  }
  // An agent could otherwise answer its own question just by leaving its attempt out.
  if (
    proven &&
    kind === "question" &&
    record.parentId &&
    !record.via &&
    record.caller === identity &&
    !approvers?.includes(identity)
  ) {
    return `${quote(identity)} asked question ${record.id}, and it is meant for a person; leave it to somebody else`;
  }
  const others = describeAudience(audience);
  const own = [identity, declared].find((name) => barred.includes(name));
  if (own !== undefined) {
    const way = others
      ? `${others} may answer. If you are somebody else, ${naming}`
      : `add another approver to the policy, or give it up with "reach cancel ${record.id}"`;
    return `${quote(own)} asked for task ${record.id}, and nobody approves their own request; ${way}`;
  }
  if (includes(audience, identity)) return undefined;
  return `${quote(identity)} may not answer question ${record.id}, which is for ${listOf(approvers ?? [])}; ${naming}`;
}

export const auditKinds = ["task", "refusal", "act"] as const;
export const auditOutcomes = ["succeeded", "failed", "timed_out", "canceled", "unfinished", "refused"] as const;

export type AuditKind = (typeof auditKinds)[number];
export type AuditOutcome = (typeof auditOutcomes)[number];

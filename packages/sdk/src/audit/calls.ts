import { type AuditKind, type AuditOutcome, auditKinds, auditOutcomes } from "@agent-reach/protocol";
import { AuditService, type AuditLine as LineMessage } from "@agent-reach/protocol/audit";
import { type Surge as SurgeMessage, SurgeService } from "@agent-reach/protocol/surge";
import type { Connection } from "../connection/connection.ts";
import type { ReadJson } from "../values/json.ts";
import { checkOptions, id, integer, name, oneOf, oneOrMore, type Rules, rule, text } from "../values/options.ts";
import { dateIfSet, dateOf } from "../values/time.ts";
import type { Audit, AuditFilter, AuditLine, AuditPage, AuditPageOptions, Surge } from "./audit.ts";

const pageLines = 1000;
const date = rule("a valid Date, from 1970 on", (value) => value instanceof Date && value.getTime() >= 0);
const filterRules: Rules<AuditFilter> = {
  since: date,
  until: date,
  caller: name,
  tokenId: name,
  capability: name,
  act: name,
  kind: oneOrMore(oneOf(auditKinds)),
  outcome: oneOrMore(oneOf(auditOutcomes)),
  trace: id,
  limit: integer(1, Number.MAX_SAFE_INTEGER),
};

export function auditing(connection: Connection, read: ReadJson): Audit {
  return {
    async *audit(given = {}) {
      checkOptions("audit", given, filterRules);
      let left = given.limit ?? Number.POSITIVE_INFINITY;
      let page: string | undefined;
      do {
        const { lines, next } = await auditPage(connection, read, { ...given, limit: Math.min(left, pageLines), page });
        yield* lines;
        left -= lines.length;
        page = next;
      } while (page && left > 0);
    },

    async heldCallers() {
      return (await connection.unary(SurgeService.method.listHeldCallers, {})).surges.map(surgeOf);
    },

    async releaseCaller(caller, options = {}) {
      name("the caller", caller);
      checkOptions("releaseCaller", options, { capability: name });
      const request = { caller, capability: options.capability };
      return (await connection.unary(SurgeService.method.releaseCaller, request)).surges.map(surgeOf);
    },
  };
}

export async function auditPage(connection: Connection, read: ReadJson, options: AuditPageOptions): Promise<AuditPage> {
  checkOptions("audit", options, { ...filterRules, limit: integer(1, pageLines), page: text });
  const { since, until, caller, kind = [], outcome = [], trace, limit, page, ...names } = options;
  const filter = {
    ...names,
    identity: caller,
    sinceAtMs: since && BigInt(since.getTime()),
    untilAtMs: until && BigInt(until.getTime()),
    kinds: [kind].flat(),
    outcomes: [outcome].flat(),
    traceId: trace,
  };
  const answer = await connection.unary(AuditService.method.listAuditLines, { filter, limit, pageToken: page });
  return { lines: answer.lines.map((line) => lineOf(line, read)), next: answer.nextPageToken || undefined };
}

function lineOf(line: LineMessage, read: ReadJson): AuditLine {
  return {
    at: dateOf(line.atMs),
    kind: line.kind as AuditKind,
    identity: line.identity || undefined,
    tokenId: line.tokenId || undefined,
    act: line.act || undefined,
    capability: line.capability || undefined,
    outcome: line.outcome as AuditOutcome,
    reason: line.reason || undefined,
    message: line.message || undefined,
    arguments: line.argumentsJson ? read(line.argumentsJson) : undefined,
    result: line.resultJson ? read(line.resultJson) : undefined,
    attempts: line.attempts,
    latencyMs: line.latencyMs === undefined ? undefined : Number(line.latencyMs),
    traceId: line.traceId || undefined,
    id: line.id,
    parentId: line.parentId || undefined,
    requester: line.requester || undefined,
    agent: line.agent || undefined,
    address: line.address || undefined,
    count: Number(line.count) || 1,
    lastAt: dateIfSet(line.lastAtMs),
  };
}

function surgeOf({ caller, capability, atMs, calls, usualCalls, windowMs }: SurgeMessage): Surge {
  return { caller, capability, at: dateOf(atMs), calls: Number(calls), usualCalls, windowMs };
}

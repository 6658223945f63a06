import { backoffMs, type Limits } from "@agent-reach/protocol";
import type { Place } from "./notice-log.ts";

/**
 * A group's record. Every matching notice before `next` is either in `pending` or finished.
 * Any replica that holds a member's stream may change any of it, guarded by the record's version. The functions
 * here change the copy that they are given, and touch nothing else.
 */
export interface GroupState {
  next: Place;
  /** Whoever was last given a notice is last. */
  members: Member[];
  /** In the log's order. */
  pending: Pending[];
}

interface Member {
  id: string;
  /** Tells this stream of the member from its earlier ones. */
  stream: string;
  /** 0 while it is leaving or away. */
  slots: number;
  expiresAtMs: number;
}

export interface Pending extends Place {
  failures: number;
  /** A member's id. */
  holder?: string | undefined;
  notBeforeMs?: number;
}

/** What a replica knows of a member whose stream it holds. */
export interface Report {
  id: string;
  stream: string;
  concurrency: number;
  /** Whether the record has never had this stream. */
  joining: boolean;
  leaving: boolean;
  ended: boolean;
  /** By receipt, whether its handler succeeded. */
  answers: ReadonlyMap<string, boolean>;
}

// With these three, the record stays small enough to be written whole.
export const maxMembers = 256;
export const maxConcurrency = 64;
/** While this many notices wait for a retry, no new ones are taken from the log. */
const maxWaiting = 1024;

/** It changes with each failure, so that an answer that is applied twice counts once. */
export function receiptOf({ position, index, failures }: Pending): string {
  return `${position}.${index}.${failures}`;
}

/** Applies a member's answers, and gives the notices that have thereby failed for the last time. */
export function applyAnswers(state: GroupState, report: Report, now: number, limits: Limits, random: number): Place[] {
  const spent: Place[] = [];
  if (report.answers.size === 0) return spent;
  state.pending = state.pending.filter((pending) => {
    const succeeded = report.answers.get(receiptOf(pending));
    if (succeeded) return false;
    if (succeeded === undefined || pending.holder !== report.id) return true;
    pending.holder = undefined;
    pending.notBeforeMs = now + backoffMs(++pending.failures, limits.backoffMs, limits.maxBackoffMs, random);
    if (pending.failures >= limits.maxAttempts) spent.push(pending);
    return pending.failures < limits.maxAttempts;
  });
  return spent;
}

export type Standing = "member" | "gone" | "superseded" | "full";

/** Adds, renews or retires a member. */
export function applyPresence(state: GroupState, report: Report, now: number, limits: Limits): Standing {
  let member = state.members.find(({ id }) => id === report.id);
  if (report.ended) {
    if (member?.stream === report.stream) {
      member.slots = 0;
      member.expiresAtMs = report.leaving ? now : now + limits.reconnectGraceMs;
    }
    return "gone";
  }
  if (member && member.stream !== report.stream && !report.joining) return "superseded";
  if (!member) {
    if (state.members.filter(({ expiresAtMs }) => expiresAtMs > now).length >= maxMembers) return "full";
    member = { id: report.id, stream: report.stream, slots: 0, expiresAtMs: now };
    state.members.unshift(member);
  }
  member.stream = report.stream;
  member.slots = report.leaving ? 0 : report.concurrency;
  const renewedAtMs = member.expiresAtMs - limits.leaseMs;
  if (now - renewedAtMs >= limits.heartbeatMs) member.expiresAtMs = now + limits.leaseMs;
  return "member";
}

/** Removes the members whose time is up, and frees what they held. That is not counted as a failure. */
export function expireMembers(state: GroupState, now: number): void {
  state.members = state.members.filter(({ expiresAtMs }) => expiresAtMs > now);
  const present = new Set<string | undefined>(state.members.map(({ id }) => id));
  for (const pending of state.pending) if (!present.has(pending.holder)) pending.holder = undefined;
}

/** Gives each free notice that is due to the next member with a free slot. Tells how many new ones there is room for. */
export function assign(state: GroupState, now: number): number {
  const free = new Map(state.members.map(({ id, slots }) => [id, slots]));
  const hold = (id: string): void => void free.set(id, (free.get(id) ?? 0) - 1);
  for (const { holder } of state.pending) if (holder !== undefined) hold(holder);
  let waiting = 0;
  for (const pending of state.pending) {
    if (pending.holder !== undefined) continue;
    if ((pending.notBeforeMs ?? 0) > now) {
      waiting++;
      continue;
    }
    const turn = state.members.findIndex(({ id }) => (free.get(id) ?? 0) > 0);
    if (turn === -1) return 0;
    const [member] = state.members.splice(turn, 1) as [Member];
    state.members.push(member);
    pending.holder = member.id;
    hold(member.id);
  }
  return waiting >= maxWaiting ? 0 : [...free.values()].reduce((room, slots) => room + Math.max(slots, 0), 0);
}

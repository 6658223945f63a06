import { encodeName, hasReason, type Limits, messageOf, pause, quote, ReachError } from "@agent-reach/protocol";
import type { Log } from "@agent-reach/service-kit";
import type { Store } from "@agent-reach/store";
import { Alarm } from "./alarm.ts";
import type { GroupMember } from "./group-member.ts";
import {
  applyAnswers,
  applyPresence,
  assign,
  expireMembers,
  type GroupState,
  maxMembers,
  receiptOf,
  type Standing,
} from "./group-state.ts";
import { formatVersion, isBefore, type Place, type PlacedNotice, parseVersioned } from "./notice-log.ts";
import type { Interest } from "./plain-subscription.ts";
import type { Reader, Readers } from "./reader.ts";
import type { Delivery } from "./subscriber.ts";

interface Parts {
  store: Store;
  limits: Limits;
  log: Log;
}

/** Retries and lost members are noticed this late at most. */
const tickMs = 500;
/** A long run of other topics is crossed in several steps, between which leases are renewed. */
const maxPagesInStep = 16;

export function groupKey(name: string, pattern: string, audience?: string): string {
  return `notices:group:${encodeName(name)}:${encodeName(pattern)}${audience ? `:${encodeName(audience)}` : ""}`;
}

/**
 * This replica's share in one group. Each step loads the record, decides for all the members, commits, and then
 * delivers to those that are here. Replicas need not tell each other: each sees the new notice in the log, and a
 * member that had no free slot then gets one only through its own replica.
 */
export class Group {
  readonly #parts: Parts;
  readonly #name: string;
  readonly #interest: Interest;
  readonly #key: string;
  readonly #log: Log;
  readonly #members = new Set<GroupMember>();
  readonly #alarm = new Alarm();

  constructor(parts: Parts, name: string, interest: Interest) {
    this.#parts = parts;
    this.#name = name;
    this.#interest = interest;
    this.#key = groupKey(name, interest.pattern, interest.audience);
    this.#log = parts.log.child({ namespace: interest.namespace, group: name, pattern: interest.pattern });
  }

  add(member: GroupMember): void {
    this.#members.add(member);
    member.subscriber.onChange = this.#alarm.ring;
    member.subscriber.onFrame = (frame) => member.hear(frame) && this.#alarm.ring();
    this.#alarm.ring();
  }

  /** Runs until no member is left here. `retire` is called in that same turn, so that none is added too late. */
  async run(readers: Readers, retire: () => void): Promise<void> {
    const { namespace, matches } = this.#interest;
    const onNews = (matched: boolean): unknown => matched && this.#alarm.ring();
    try {
      await readers.with(namespace, matches, onNews, (reader) => this.#loop(reader, retire));
    } catch (error) {
      retire();
      for (const { subscriber } of this.#members) subscriber.end(error);
    }
  }

  async #loop(reader: Reader, retire: () => void): Promise<void> {
    const intervalMs = Math.min(tickMs, this.#parts.limits.heartbeatMs);
    let failing = false;
    while (this.#members.size > 0) {
      await this.#alarm.wait(intervalMs);
      try {
        while (!(await this.#step(reader)));
        failing = false;
      } catch (error) {
        if (!hasReason(error, "UNAVAILABLE")) throw error;
        if (!failing) this.#log.warn(`serving a group failed, and will be retried: ${messageOf(error)}`);
        failing = true;
        for (const member of this.#members) {
          if (!member.subscriber.welcomed) member.subscriber.end(error);
          if (member.subscriber.signal.aborted) this.#members.delete(member);
        }
        if (this.#members.size > 0) await pause(intervalMs);
      }
    }
    retire();
  }

  /** Gives false if another replica changed the record first. */
  async #step(reader: Reader): Promise<boolean> {
    const { store, limits } = this.#parts;
    const { namespace } = this.#interest;
    const reports = [...this.#members].map((member) => ({ member, report: member.report() }));
    const [record] = (await store.read(namespace, { records: [this.#key] })).records;
    const state = await this.#stateOf(
      record?.value,
      reader,
      reports.some(({ report }) => report.joining),
    );

    const now = store.now();
    const spent = reports.flatMap(({ report }) => applyAnswers(state, report, now, limits, Math.random()));
    const standings = reports.map(({ report }) => applyPresence(state, report, now, limits));
    expireMembers(state, now);
    const gap = await this.#fill(state, reader, now);

    const value = JSON.stringify({ ...state, v: formatVersion });
    if (value !== record?.value) {
      const [key, version] = [this.#key, record?.version ?? 0];
      // By then the notices that it points to are gone too.
      const ttlMs = limits.eventRetentionMs + limits.leaseMs;
      const [result] = await store.commit(namespace, [
        { guards: [{ on: "version", key, version }], writes: [{ op: "put", key, version: version + 1, value, ttlMs }] },
      ]);
      if (!result?.applied) return false;
    }

    for (const [index, { member, report }] of reports.entries()) {
      member.committed(report);
      this.#tell(member, standings[index] as Standing);
    }
    if (gap) this.#log.warn("a group fell behind what the bus retains, and may have missed notices");
    for (const place of spent) {
      const { id: noticeId, topic, taskId, traceId } = (await noticeAt(reader, place)) ?? {};
      this.#log.warn(
        { noticeId, topic, taskId, traceId },
        `a notice failed ${limits.maxAttempts} times, and is dropped`,
      );
    }
    for (const { member } of reports) if (this.#members.has(member)) await this.#deliver(member, state, reader);
    return true;
  }

  async #stateOf(value: string | undefined, reader: Reader, joining: boolean): Promise<GroupState> {
    if (value === undefined) return { next: await reader.end(), members: [], pending: [] };
    const state = parseVersioned<GroupState>(`the group ${quote(this.#name)}`, value);
    if (!joining) return state;
    // A place past the end is from a log that has since been lost.
    const end = await reader.end();
    return isBefore(end, state.next) ? { ...state, next: end, pending: [] } : state;
  }

  /** Takes from the log as many notices as there are free slots. Gives whether it met a gap. */
  async #fill(state: GroupState, reader: Reader, now: number): Promise<boolean> {
    let metGap = false;
    for (let pages = 0; ; pages++) {
      const room = assign(state, now);
      if (room === 0 || !reader.hasMore(state.next)) return metGap;
      if (pages === maxPagesInStep) {
        this.#alarm.ring();
        return metGap;
      }
      const { notices, next, gap } = await reader.read(state.next, room);
      for (const { position, index } of notices) state.pending.push({ position, index, failures: 0 });
      state.next = next;
      metGap ||= gap;
    }
  }

  #tell(member: GroupMember, standing: Standing): void {
    const { subscriber } = member;
    if (standing === "member") {
      if (!subscriber.welcomed) subscriber.welcome(member.welcome);
      return;
    }
    this.#members.delete(member);
    if (standing === "superseded") {
      subscriber.end(new ReachError("UNAVAILABLE", `the member ${member.id} has opened a newer stream`));
    } else if (standing === "full") {
      const message = `the group ${quote(this.#name)} has its limit of ${maxMembers} members; raise their concurrency`;
      subscriber.end(new ReachError("QUEUE_FULL", message));
    }
  }

  async #deliver(member: GroupMember, state: GroupState, reader: Reader): Promise<void> {
    const held = state.pending.filter(({ holder }) => holder === member.id);
    member.sent = new Set(held.map(receiptOf).filter((receipt) => member.sent.has(receipt)));
    if (member.subscriber.congested) return;
    const deliveries: Delivery[] = [];
    try {
      for (const pending of held) {
        const receipt = receiptOf(pending);
        if (member.sent.has(receipt)) continue;
        const notice = await noticeAt(reader, pending);
        member.sent.add(receipt);
        if (notice) deliveries.push({ notice, receipt });
        else {
          this.#log.warn("a notice left the bus before its group had finished it");
          member.answer(receipt, true);
          this.#alarm.ring();
        }
      }
    } finally {
      member.subscriber.deliver(deliveries);
    }
  }
}

async function noticeAt(reader: Reader, place: Place): Promise<PlacedNotice | undefined> {
  const [notice] = (await reader.read(place, 1)).notices;
  return notice && !isBefore(place, notice) ? notice : undefined;
}

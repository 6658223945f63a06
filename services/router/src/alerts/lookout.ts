import { messageOf } from "@agent-reach/protocol";
import { Dimension, TotalsService } from "@agent-reach/protocol/totals";
import type { SurveyParts } from "../diagnosis/survey.ts";
import { keys } from "../keys.ts";
import { type DutyParts, startDuty } from "../patrol/duty.ts";
import type { Timers } from "../timers.ts";
import type { Facts, Sums } from "./facts.ts";
import { gather } from "./gather.ts";
import { judge, type Turn } from "./judge.ts";
import { type AlertNews, isForWebhook, listing, unposted, unpublished } from "./outbox.ts";
import { Signs } from "./signs.ts";
import { alertIdOf, readWatches, replacing, type Stored, unwatched } from "./stored.ts";
import { lookPeriodOf } from "./thresholds.ts";
import { patrolQueues } from "./untaken.ts";

type Parts = DutyParts & SurveyParts & { timers: Timers };

/** While either has a member the namespace is looked after, so an alert clears though its last client has gone. */
export const alertIndexes = [keys.watched, keys.alertSigns];

/** Measures a namespace, on one replica at a time, and stores each alert's firing and clearing with the news of it. */
export class Lookout {
  readonly signs: Signs;
  readonly #parts: Parts;
  #hubAnswered = true;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.signs = new Signs(parts);
  }

  start(): void {
    const { loops, limits } = this.#parts.scope;
    const periodMs = lookPeriodOf(limits);
    // At the pace at which a duty asks for its turn, so that the two share a timer.
    loops.every("saving signs for alerts", Math.ceil(periodMs / 4), () => this.signs.save());
    patrolQueues(this.#parts, this.signs);
    startDuty(this.#parts, { name: "looking for alerts", periodMs }, () => this.#look());
  }

  async #look(): Promise<void> {
    const { reader } = this.#parts;
    // The watches are read before anything is measured, so their guards also refuse a measure that was overtaken.
    const [watched, signs, tasks] = await Promise.all([
      readWatches(reader),
      this.signs.read(),
      reader.size(keys.tasks),
    ]);
    if (watched.size + signs.size + tasks === 0) return;
    const found = await gather(this.#parts, { watched, signs, readSums: () => this.#readSums() });
    await Promise.all(found.map((facts) => this.#decide(facts, watched.get(facts.capability) ?? unwatched)));
  }

  async #decide(facts: Facts, before: Stored): Promise<void> {
    const { scope, committer, timers } = this.#parts;
    const { capability, now } = facts;
    const { watches, turns } = judge(before.watches, facts, scope.limits);
    if (JSON.stringify(watches) === JSON.stringify(before.watches)) return;
    const allNews = turns.map((turn) => newsOf(scope.namespace, facts, turn));
    const listings = allNews.flatMap((news) => [
      ...listing(unpublished, news),
      ...(isForWebhook(scope, news.data) ? listing(unposted, news) : []),
    ]);
    const { applied } = await committer.commit(replacing(capability, before, watches, now, listings));
    if (!applied || turns.length === 0) return;
    timers.expect(now);
    for (const { status, kind, id, data } of allNews) {
      const about = { alert: id, kind, status, capability };
      const line = status === "firing" ? `alert: ${data.message}; ${data.nextStep}` : `alert cleared: ${data.message}`;
      // At one level, so that no log shows a firing and hides its end.
      scope.log.warn(about, line);
    }
  }

  async #readSums(): Promise<Map<string, Sums> | undefined> {
    const { hub, callOptions, limits, log } = this.#parts.scope;
    try {
      const request = { spanMs: BigInt(limits.alertWindowMs), by: [Dimension.CAPABILITY] };
      const { rows } = await hub.unary(TotalsService.method.getTotals, request, callOptions);
      this.#hubAnswered = true;
      return new Map(
        rows.map(({ capability, succeeded, failed, timedOut, unfound, attempts, run }) => [
          capability,
          {
            succeeded: Number(succeeded),
            failed: Number(failed + timedOut),
            unfound: Number(unfound),
            attempts: Number(attempts),
            p95Ms: run?.p95Ms ?? 0,
          },
        ]),
      );
    } catch (error) {
      if (this.#hubAnswered) log.warn(`alerts on failures and latency wait for the context hub: ${messageOf(error)}`);
      this.#hubAnswered = false;
      return undefined;
    }
  }
}

function newsOf(namespace: string, { capability, now }: Facts, { status, kind, alert }: Turn): AlertNews {
  const { firedAt, details, ...measured } = alert;
  const id = alertIdOf(namespace, capability, kind, alert);
  const clearedAt = status === "cleared" ? new Date(now).toISOString() : undefined;
  const data = {
    status,
    id,
    kind,
    capability,
    firedAt: new Date(firedAt).toISOString(),
    clearedAt,
    ...measured,
    ...details,
  };
  return { kind, id, status, at: now, data };
}

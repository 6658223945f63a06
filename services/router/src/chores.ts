import { graceTimer } from "./agents/epochs.ts";
import { postAlerts, publishAlerts } from "./alerts/chores.ts";
import { unposted, unpublished } from "./alerts/outbox.ts";
import { fireTaskTimer, settleFollowers } from "./ledger/task-timers.ts";
import { reportResult } from "./probes/result.ts";
import { startRound } from "./probes/round.ts";
import { probeTimer } from "./probes/series.ts";
import { rules } from "./rules/all.ts";
import { expireBatch } from "./rules/batch/chore.ts";
import { batchTimer } from "./rules/batch/rule.ts";
import { forgetBreaker } from "./rules/breaker/chore.ts";
import { forgetTimer } from "./rules/breaker/rule.ts";
import { accountTimer } from "./rules/budgets/account.ts";
import { closeAccount } from "./rules/budgets/chore.ts";
import { reportRollback, rollbackTimer } from "./rules/canaries/chore.ts";
import { tellOfDeadLetters } from "./rules/dead-letters/chore.ts";
import { deadLetterTimer } from "./rules/dead-letters/rule.ts";
import { checkForDeadlock, checkPlaces } from "./rules/deadlocks/chore.ts";
import { deadlockTimer, placesTimer } from "./rules/deadlocks/rule.ts";
import { arbitration } from "./rules/loops/arbiter.ts";
import { callArbiter } from "./rules/loops/chore.ts";
import { callOnComplete } from "./rules/on-complete/chore.ts";
import { uncalled } from "./rules/on-complete/rule.ts";
import { giveTurn } from "./rules/ordering/chore.ts";
import { turnTimer } from "./rules/ordering/rule.ts";
import { park } from "./rules/parking/chore.ts";
import { parkTimer } from "./rules/parking/rule.ts";
import { wakeResumed } from "./rules/pause/chore.ts";
import { resumeTimer } from "./rules/pause/rule.ts";
import { unjudged } from "./rules/probes/rule.ts";
import { publishNews } from "./rules/questions/chore.ts";
import { newsTimer } from "./rules/questions/news.ts";
import { releaseTimer, reportSurge, surgeTimer, wakeReleased } from "./rules/surges/chore.ts";
import { submitDelivery } from "./rules/webhooks/chore.ts";
import { unreported } from "./rules/webhooks/rule.ts";
import { startScheduledRun } from "./schedules/chore.ts";
import { scheduleTimer } from "./schedules/stored.ts";
import type { Space } from "./space.ts";
import { unsettled } from "./task/conclusion.ts";
import { wakeTimer } from "./task/gates.ts";

export type ChoreParts = Space;

/**
 * What a timer does when it is due: the part of a feature that must read, or that one commit cannot hold. Any replica
 * may run it, and several at once. It removes its timer when all is done; while that stays, it is run again.
 */
export type Chore = (parts: ChoreParts, subject: string) => Promise<void>;

/** Every kind of timer. */
export const chores: ReadonlyMap<string, Chore> = new Map<string, Chore>([
  ...[wakeTimer, ...rules.timers.keys()].map((kind): [string, Chore] => [kind, fireTaskTimer(kind)]),
  [graceTimer, ({ evictions }, instance) => evictions.graceEnded(instance)],
  [unsettled, settleFollowers],
  [scheduleTimer, startScheduledRun],
  [probeTimer, startRound],
  [unjudged, reportResult],
  [batchTimer, expireBatch],
  [accountTimer, closeAccount],
  [turnTimer, giveTurn],
  [parkTimer, park],
  [newsTimer, publishNews],
  [deadlockTimer, checkForDeadlock],
  [placesTimer, checkPlaces],
  [resumeTimer, wakeResumed],
  [surgeTimer, reportSurge],
  [rollbackTimer, reportRollback],
  [releaseTimer, wakeReleased],
  [forgetTimer, forgetBreaker],
  [uncalled, callOnComplete],
  [unreported, submitDelivery],
  [arbitration, callArbiter],
  [deadLetterTimer, tellOfDeadLetters],
  [unpublished.timer, publishAlerts],
  [unposted.timer, postAlerts],
]);

// Rules on what watchers and subscribers are told. Each yields what is wrong with one job.
import { linkName, routers } from "../layout.mjs";

export const hasGap = (streamed) => Object.values(streamed ?? {}).some((numbers) => numbers.some((n) => n < 0));

const decidingAttempt = ({ runs, outcome }) => runs.find(({ run }) => run === outcome?.run)?.attempt;

/** An attempt that was given up may stop short. The one that gave the outcome may not. */
function* wholeStream(job) {
  const { streamed, sent, runs } = job;
  if (!streamed) return;
  const deciding = decidingAttempt(job);
  for (const { attempt } of runs) {
    const numbers = streamed[attempt] ?? [];
    let passed = 0;
    const inOrder = numbers.every((number) => {
      passed += number < 0 ? -number : 1;
      return number < 0 || number === passed;
    });
    if (!inOrder || (attempt === deciding && passed !== sent.deltas)) {
      yield `of the ${sent.deltas} deltas of attempt ${attempt}, its watcher was given [${numbers.join(", ")}]`;
    }
  }
}

const waysToNats = ["nats", ...routers.flatMap((router) => [linkName(router, "nats"), linkName(router, "*")])];

/** Only what NATS did not take in time, or has lost, may be missed. To a router that wakes, its own freeze looks the same. */
function* justGap(job, evidence) {
  if (!job.streamed?.[decidingAttempt(job)]?.some((number) => number < 0)) return;
  const faults = evidence.faultsBetween(job.sent.at, job.watchedUntil);
  if (!faults.some(({ kind, target }) => waysToNats.includes(target) || kind === "freeze-router")) {
    yield "its stream had a gap, with no fault between a router and NATS";
  }
}

/** A notice whose publish failed may be heard at any time, or never. No failover excuses anything, only a stream's deletion. */
function* everyNotice({ notices }, evidence) {
  if (!notices) return;
  const { from, at, published, unsure, heard } = notices;
  const wiped = evidence.faults.some((fault) => fault.kind === "wipe-stream" && fault.from <= at && fault.at >= from);
  // A publish that is sent again finds no trace of the first in a new stream.
  const once = wiped ? heard.filter((number, index) => number !== heard[index - 1]) : heard;
  const due = wiped ? published.filter((number) => heard.includes(number)) : published;
  if (`${once.filter((number) => !unsure.includes(number))}` !== `${due}` || new Set(once).size < once.length) {
    yield `the notices [${published}] were heard as [${heard}]`;
  }
}

export const streamRules = { "whole-stream": wholeStream, "just-gap": justGap, "every-notice": everyNotice };

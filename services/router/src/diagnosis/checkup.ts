// What a router can tell "reach doctor" besides the state of its own servers.
import {
  alertWebhookUrl,
  type DoctorFinding,
  findingsOf,
  HandshakeFailure,
  messageOf,
  type Observation,
  type Peer,
  quote,
  shellWord,
} from "@agent-reach/protocol";
import { CheckupService } from "@agent-reach/protocol/checkup";
import { examinationMs, inTime } from "@agent-reach/service-kit";
import type { ControlView } from "../controls/view.ts";
import { type Repairs, readRepairs } from "../reconciler/repairs.ts";
import { examineResidents } from "../residents/checkup.ts";
import { capabilityOf } from "../rules/breaker/state.ts";
import type { Canaries } from "../rules/canaries/canaries.ts";
import { examineCanaries } from "../rules/canaries/checkup.ts";
import { describePause, howToResume } from "../rules/pause/rule.ts";
import { describeSurge, howToRelease } from "../rules/surges/held-callers.ts";
import type { Scope } from "../scope.ts";
import type { SurveyParts } from "./survey.ts";

const maxListed = 20;
/** Older repairs are only counted. */
const recentMs = 24 * 60 * 60_000;

export async function examinePeer({ principal, limits }: Scope, subject: string, peer: Peer): Promise<DoctorFinding[]> {
  try {
    // Longer than the peer gives its own servers, so that one of those that hangs is not blamed on the peer.
    const options = { principal, timeoutMs: Math.ceil(1.5 * examinationMs(limits)) };
    return findingsOf(subject, await peer.unary(CheckupService.method.examine, {}, options));
  } catch (error) {
    if (error instanceof HandshakeFailure) {
      return [
        {
          level: "failure",
          check: "tls",
          subject,
          message: error.fault,
          nextStep: `for the router, ${error.nextStep}`,
        },
      ];
    }
    const nextStep = "start it, or correct its address in the router's settings";
    return [{ level: "failure", check: "reachable", subject, message: messageOf(error), nextStep }];
  }
}

export async function examineNamespace({
  scope,
  reader,
  controls,
  roster,
  canaries,
}: SurveyParts & { canaries: Canaries }): Promise<DoctorFinding[]> {
  const subject = `namespace ${quote(scope.namespace)}`;
  try {
    // A registry that does not answer has a finding of its own.
    const view = inTime(roster.view(), examinationMs(scope.limits) / 2);
    const ofRoster = view.then(
      async (known) => (await Promise.all([examineResidents(known, reader), examineCanaries(known, canaries)])).flat(),
      () => [],
    );
    const reading = Promise.all([controls.refresh(), readRepairs(reader), ofRoster]);
    const [stops, repairs, others] = await inTime(reading, examinationMs(scope.limits));
    // One that has lost its policy stops nothing.
    const inForce = [...stops.breakers].filter(
      ([name]) => !roster.loaded || roster.current.policies.of(capabilityOf(name))?.breaker,
    );
    return [
      ...ofPauses(stops),
      ...ofBreakers(new Map(inForce)),
      ofRepairs(repairs, scope.store.now()),
      ofAlerts(scope),
      ...others,
    ].map((observation) => ({ ...observation, subject }));
  } catch {
    const message = "its pauses, breakers and repairs cannot be read";
    return [{ level: "warning", check: "reachable", subject, message, nextStep: "ask again once the store answers" }];
  }
}

/** A router cannot see a bridge's settings, so it gives its own for the operator to compare. */
function ofAlerts({ postsAlerts }: Scope): Observation {
  const message = postsAlerts
    ? `alerts go out as notices, and to ${alertWebhookUrl}`
    : `alerts go out as notices only, since ${alertWebhookUrl} is not set for the router`;
  return { level: "ok", check: "alerts", message };
}

function ofPauses({ pauses, heldCallers }: ControlView): Observation[] {
  const stops = [
    ...pauses.all.map((pause): [string, string] => [describePause(pause), howToResume(pause)]),
    ...heldCallers.all.map((surge): [string, string] => [`${describeSurge(surge)}, and is held`, howToRelease(surge)]),
  ];
  return warnings("pauses", "nothing is paused", stops, (words) => words);
}

function ofBreakers(breakers: ControlView["breakers"]): Observation[] {
  return warnings("breakers", "no breaker is open", [...breakers], ([name, trialAt]) => {
    const [capability, instance] = [capabilityOf(name), name.split(":")[1]];
    const whose = quote(capability) + (instance ? ` on instance ${instance}` : "");
    return [
      `the breaker of ${whose} is open, and lets a trial through from ${new Date(trialAt).toISOString()}`,
      `it closes when a trial succeeds; "reach tasks --capability ${shellWord(capability)}" shows the failures`,
    ];
  });
}

function warnings<Item>(
  check: string,
  ifNone: string,
  items: readonly Item[],
  describe: (item: Item) => [message: string, nextStep: string],
): Observation[] {
  if (items.length === 0) return [{ level: "ok", check, message: ifNone }];
  const described = items.slice(0, maxListed).map(describe);
  if (items.length > maxListed) {
    described.push([`there are ${items.length - maxListed} more ${check}`, "ask again once those above have ended"]);
  }
  return described.map(([message, nextStep]) => ({ level: "warning", check, message, nextStep }));
}

function ofRepairs(repairs: Repairs | undefined, now: number): Observation {
  const check = "repairs";
  if (!repairs) return { level: "ok", check, message: "the reconciler has repaired nothing" };
  const counts = Object.entries(repairs.counts).map(([kind, count]) => `${kind}: ${count}`);
  const message = `the reconciler has made repairs (${counts.sort().join(", ")}), the last at ${new Date(repairs.at).toISOString()}`;
  if (now - repairs.at > recentMs) return { level: "ok", check, message };
  const nextStep =
    "the routers' logs name each; unless Redis lost or evicted keys, or they were edited, report it as a bug";
  return { level: "warning", check, message, nextStep };
}

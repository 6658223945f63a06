import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { publishAlert } from "../../notices/alert.ts";
import { timerRemoval } from "../../task/change.ts";
import { digestOf } from "../../task/digest.ts";
import { wakeListed } from "../pause/chore.ts";
import { describeSurge, howToRelease, type Surge } from "./held-callers.ts";

/** Its subject is a `Report` as JSON. */
export const surgeTimer = "surge";
/** Its subject names a hold that has ended. */
export const releaseTimer = "release";

/** The acts that the mesh does by itself. */
export const surgeActs = { alerted: "ReportSurge", held: "HoldCaller" } as const;

export interface Report extends Surge {
  held: boolean;
}

/** The line and the alert each take their id from the report, so a second run adds neither. */
export const reportSurge: Chore = async (parts, subject) => {
  const { audit, namespace } = parts.scope;
  const report = JSON.parse(subject) as Report;
  const { at, held, ...facts } = report;
  const id = digestOf(surgeTimer, namespace, subject);
  const act = held ? surgeActs.held : surgeActs.alerted;
  const message = describeSurge(report);
  audit.write(
    { namespace, kind: "act", outcome: "succeeded", identity: "reach", tokenId: "", act, capability: facts.capability },
    () => ({ id, atMs: BigInt(at), message, argumentsJson: JSON.stringify(facts) }),
  );
  await audit.stored();
  const data = { ...facts, held, message, nextStep: howToRelease(report) };
  await publishAlert(parts, { kind: "surge", key: id, data });
  await parts.committer.commit({ guards: [], writes: [timerRemoval(surgeTimer, subject)] });
};

export const wakeReleased: Chore = async (parts, name) => {
  const { heldCallers } = await parts.controls.refresh();
  const index = heldCallers.named(name) ? undefined : keys.heldTasks(name);
  const unchanged = { on: "version", key: keys.heldCallers, version: heldCallers.version } as const;
  await wakeListed(parts, index, unchanged, timerRemoval(releaseTimer, name));
};

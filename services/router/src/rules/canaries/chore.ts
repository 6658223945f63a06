import { quote } from "@agent-reach/protocol";
import type { Chore } from "../../chores.ts";
import { publishAlert } from "../../notices/alert.ts";
import { timerRemoval } from "../../task/change.ts";
import { digestOf } from "../../task/digest.ts";

/** Its subject is a `Rollback` as JSON. */
export const rollbackTimer = "rollback";
export const rollbackAct = "RollBackCanary";

export interface Rollback {
  capability: string;
  version: string;
  because: string;
  at: number;
}

export const describeRollback = ({ capability, version, because }: Rollback): string =>
  `the canary of ${quote(capability)}, version ${version}, was rolled back: ${because}`;

export const afterRollback =
  'stop that version before you remove "canary" from the policy; to try again, apply a canary with another version or weight';

/** The line and the alert each take their id from the rollback, so a second run adds neither. */
export const reportRollback: Chore = async (parts, subject) => {
  const { audit, namespace } = parts.scope;
  const rollback = JSON.parse(subject) as Rollback;
  const { capability, version, at } = rollback;
  const id = digestOf(rollbackTimer, namespace, subject);
  const message = describeRollback(rollback);
  audit.write(
    { namespace, kind: "act", outcome: "succeeded", identity: "reach", tokenId: "", act: rollbackAct, capability },
    () => ({ id, atMs: BigInt(at), message, argumentsJson: JSON.stringify({ capability, version }) }),
  );
  await audit.stored();
  const isNew = await publishAlert(parts, {
    kind: "canary",
    key: id,
    data: { capability, version, message, nextStep: afterRollback },
  });
  if (isNew) parts.scope.log.warn(message);
  await parts.committer.commit({ guards: [], writes: [timerRemoval(rollbackTimer, subject)] });
};

import type { WaitingForSchema } from "@agent-reach/protocol/task";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Roster } from "../fleet/roster.ts";
import { holderOf, type Task } from "./record.ts";
import { describeDemand } from "./selector.ts";

export function waitingFor({ record, claim }: Task, roster: Roster): MessageInitShape<typeof WaitingForSchema> {
  if (claim) {
    const { agent, instance } = holderOf(claim);
    const handler = `its handler on ${JSON.stringify(agent)} (instance ${instance})`;
    return record.state === "suspended"
      ? { reason: "children", message: `${handler} waits for a child; see "reach trace ${record.id}"` }
      : { reason: "handler", message: `${handler} has not finished` };
  }
  if (record.wait) {
    const { reason, message, until, taskIds = [] } = record.wait;
    return { reason, message, untilAtMs: BigInt(until ?? 0), taskIds: [...taskIds] };
  }
  const live = roster.match(record).seats.length;
  return live === 0
    ? { reason: "agent", message: roster.explainAbsence(record) }
    : {
        reason: "slot",
        message: `it waits for a free slot among ${live} live instance(s) of ${describeDemand(record)}`,
      };
}

import * as wire from "@agent-reach/protocol/operator";
import { create } from "@bufbuild/protobuf";
import type { Connection } from "../connection/connection.ts";
import { checkOptions, id, isRecord, mistyped, name, rule } from "../values/options.ts";
import { dateOf } from "../values/time.ts";

/** A `trace` is named by its id, or by that of any task in it. */
export type PauseTarget = { capability: string } | { agent: string } | { trace: string } | { everything: true };

export interface Pause {
  /** As `resume` takes it. */
  target: PauseTarget;
  pausedBy: string;
  pausedAt: Date;
}

export interface PauseOutcome extends Pause {
  /** False if it was paused already. */
  changed: boolean;
  /** That no agent has this name, or offers this capability. The pause holds for one that comes later. */
  warnings: string[];
}

export interface ResumeOutcome {
  /** Absent if the target was not paused. */
  ended?: Pause | undefined;
  /** The other pauses that are known to hold some or all of the target's work. */
  stillHeldBy: Pause[];
}

const targetRules = { capability: name, agent: name, trace: id, everything: rule("true", (value) => value === true) };

export async function pause(connection: Connection, target: PauseTarget): Promise<PauseOutcome> {
  const { pause, changed, warnings } = await connection.unary(wire.OperatorService.method.pause, {
    target: toTarget("pause", target),
  });
  return { ...toPause(pause as wire.Pause), changed, warnings };
}

export async function resume(connection: Connection, target: PauseTarget): Promise<ResumeOutcome> {
  const { ended, stillHeldBy } = await connection.unary(wire.OperatorService.method.resume, {
    target: toTarget("resume", target),
  });
  return { ended: ended && toPause(ended), stillHeldBy: stillHeldBy.map(toPause) };
}

export async function listPauses(connection: Connection): Promise<Pause[]> {
  return (await connection.unary(wire.OperatorService.method.listPauses, {})).pauses.map(toPause);
}

function toTarget(owner: string, given: unknown): wire.PauseTarget {
  const [first, second] = isRecord(given) ? Object.entries(given).filter(([, value]) => value !== undefined) : [];
  if (!first || second) {
    const expected = "one of { capability }, { agent }, { trace } and { everything: true }";
    throw mistyped(`the target of ${owner}`, given, expected);
  }
  checkOptions(owner, given as Record<string, unknown>, targetRules);
  return create(wire.PauseTargetSchema, { target: { case: first[0], value: first[1] } as wire.PauseTarget["target"] });
}

function toPause({ target: message, pausedBy, pausedAtMs }: wire.Pause): Pause {
  // A kind of target that only a newer mesh knows has no case.
  const { case: kind = "unknown", value } = message?.target ?? {};
  return { target: { [kind]: value } as PauseTarget, pausedBy, pausedAt: dateOf(pausedAtMs) };
}

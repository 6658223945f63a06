import type { Schema } from "../operation.ts";
import {
  boolean,
  choice,
  closed,
  id,
  integer,
  listOf,
  name,
  object,
  reason,
  ref,
  string,
  stringMap,
  strings,
  time,
} from "../shapes.ts";

const targets = { capability: name, agent: name, trace: id, everything: { const: true } };
const pause = { target: ref("PauseTarget"), pausedBy: string, pausedAt: time };

export const operatingShapes: Readonly<Record<string, Schema>> = {
  RetryOptions: closed({
    fromStart: { ...boolean, description: "Reuses nothing that succeeded in the run that failed." },
  }),
  DeadLetter: object(
    {
      id: { ...string, description: "The task's." },
      capability: string,
      reason,
      message: string,
      attempts: integer,
      labels: stringMap,
      createdAt: time,
      failedAt: time,
    },
    { agent: string, parentId: string },
  ),
  PauseTarget: {
    oneOf: Object.entries(targets).map(([kind, value]) => ({ ...closed({ [kind]: value }), required: [kind] })),
  },
  Pause: object(pause),
  PauseOutcome: object({
    ...pause,
    changed: { ...boolean, description: "False if it was paused already." },
    warnings: strings,
  }),
  ResumeOutcome: object({ stillHeldBy: listOf(ref("Pause")) }, { ended: ref("Pause") }),
  DrainOutcome: object({ instance: string, agent: string, status: choice("draining", "gone") }),
};

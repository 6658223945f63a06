import { checkId, ReachError, toFailure } from "@agent-reach/protocol";
import { OperatorService, type Pause as PauseMessage, PauseSchema } from "@agent-reach/protocol/operator";
import { type Route, route } from "@agent-reach/service-kit";
import { create } from "@bufbuild/protobuf";
import type { Pause } from "../controls/pauses.ts";
import type { Spaces } from "../spaces.ts";
import { demandLetters, dropDeadLetter, getDeadLetter, listDeadLetters } from "./dead-letters.ts";
import { drainInstance } from "./drain.ts";
import { demandPause, maySeePause } from "./pause-rights.ts";
import { describeUnknown, overlap, targetOf } from "./pause-targets.ts";
import { addPause, endPause } from "./pausing.ts";
import { replayDeadLetters, retryTask } from "./retries.ts";

/** A replay holds all their inputs in memory. */
const maxLettersAtOnce = 100;

export function operatorRoute(spaces: Spaces): Route {
  return route(OperatorService, {
    retryTask: async (request, { principal }) => ({
      newTaskId: await retryTask(spaces.of(principal), request, principal),
    }),

    listDeadLetters: (request, { principal }) => listDeadLetters(spaces.of(principal), request, principal),

    getDeadLetter: async ({ taskId }, { principal }) => ({
      letter: await getDeadLetter(spaces.of(principal), taskId, principal),
    }),

    async replayDeadLetters({ replays }, { principal }) {
      checkCount(replays.length);
      const settled = await replayDeadLetters(spaces.of(principal), replays, principal);
      const results = settled.map((result) =>
        result.status === "fulfilled" ? { newTaskId: result.value } : { error: toFailure(result.reason) },
      );
      return { results };
    },

    async dropDeadLetters({ taskIds }, { principal }) {
      checkCount(taskIds.length);
      for (const id of taskIds) checkId("the task id", id);
      await demandLetters(spaces.of(principal), taskIds, principal);
      const dropped = await Promise.all(taskIds.map((id) => dropDeadLetter(spaces.of(principal), id)));
      return { taskIds: taskIds.filter((_, place) => dropped[place]) };
    },

    async pause(request, { principal }) {
      demandPause(principal, request.target);
      const space = spaces.of(principal);
      const target = await targetOf(space, request.target);
      const { pause, changed } = await addPause(space, target, principal.identity);
      // This replica's view may lack an agent that has just come. While the registry is away, nothing is said.
      const isDoubtful = describeUnknown(target, space.roster.current) !== undefined;
      const roster = isDoubtful ? await space.roster.refresh().catch(() => undefined) : undefined;
      const warning = roster && describeUnknown(target, roster);
      return { pause: pauseMessage(pause), changed, warnings: warning ? [warning] : [] };
    },

    async resume(request, { principal }) {
      demandPause(principal, request.target);
      const space = spaces.of(principal);
      const target = await targetOf(space, request.target);
      const { ended, others } = await endPause(space, target);
      const { roster } = space;
      const view = others.length > 0 ? await roster.refresh().catch(() => roster.current) : roster.current;
      const stillHeldBy = others
        .filter((other) => overlap(target, other, view) && maySeePause(principal, other))
        .map(pauseMessage);
      return { ended: ended && pauseMessage(ended), stillHeldBy };
    },

    async listPauses(_, { principal }) {
      const { pauses } = await spaces.of(principal).controls.refresh();
      return { pauses: pauses.all.filter((pause) => maySeePause(principal, pause)).map(pauseMessage) };
    },

    drainInstance: ({ instanceId }, { principal, signal }) =>
      drainInstance(spaces.of(principal), instanceId, principal, signal),
  });
}

function checkCount(count: number): void {
  if (count <= maxLettersAtOnce) return;
  throw new ReachError("TOO_LARGE", `the request has ${count} letters, and the limit is ${maxLettersAtOnce}; split it`);
}

function pauseMessage({ kind, name, by, at }: Pause): PauseMessage {
  const target = kind === "everything" ? { case: kind, value: true } : { case: kind, value: name };
  return create(PauseSchema, { target: { target }, pausedBy: by, pausedAtMs: BigInt(at) });
}

// An instance that gets no work can never show that it has become better, so some tasks go by turn and not by score.
import type { Contestant } from "../candidate.ts";
import { type Form, keepsRefusing } from "../form.ts";

const newcomerTries = 3;
/** A newcomer may hang, so it is not favoured with more at once. */
const newcomerSlots = 2;
/** While the instance that gets the work refuses it, another is tried this often, to see whether the work is at fault. */
const secondOpinionOneIn = 5;

type Test = (contestant: Contestant) => boolean;

export const isNewcomer = (form: Form): boolean => form.tries < newcomerTries && !keepsRefusing(form);

/** Newcomers come first. The others that are being passed over share one task in `oneIn`. */
export function trialsAmong(
  rivals: readonly Contestant[],
  oneIn: number,
  { isStale = () => true, isKnownWorse = () => false }: { isStale?: Test; isKnownWorse?: Test },
): (contestant: Contestant, picks: number) => boolean {
  const laggards = Math.max(1, rivals.filter(({ passedOver }) => passedOver >= oneIn).length);
  const isInDoubt = rivals.some(({ form, passedOver }) => passedOver === 0 && form.refusals >= secondOpinionOneIn);
  return (contestant, picks) => {
    const { load, passedOver } = contestant;
    if (isNewcomer(contestant.form) && load.active < newcomerSlots && !isKnownWorse(contestant)) return true;
    if (picks > 0) return false;
    return isInDoubt
      ? passedOver >= secondOpinionOneIn * laggards
      : passedOver >= oneIn * laggards && isStale(contestant);
  };
}

// An instance that gets no work can never show that it has become better, so some tasks go by turn and not by score.
import type { Contestant } from "../candidate.ts";

const newcomerTries = 3;
/** A newcomer may hang, so it is not favoured with more at once. */
const newcomerSlots = 2;

const isNewcomer = ({ form }: Contestant): boolean => form.tries < newcomerTries;

/** Newcomers come first. The others that are being passed over share one task in `oneIn`. */
export function trialsAmong(
  rivals: readonly Contestant[],
  oneIn: number,
  isStale: (contestant: Contestant) => boolean = () => true,
): (contestant: Contestant, picks: number) => boolean {
  const laggards = Math.max(1, rivals.filter(({ passedOver }) => passedOver >= oneIn).length);
  return (contestant, picks) =>
    (isNewcomer(contestant) && contestant.load.active < newcomerSlots) ||
    (picks === 0 && contestant.passedOver >= oneIn * laggards && isStale(contestant));
}

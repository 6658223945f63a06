import { seatPanel } from "./panel.ts";
import { Poll } from "./poll.ts";
import type { Sitting } from "./sitting.ts";
import type { Gathered, GatherOptions, MissingReply } from "./together.ts";

export async function gather(sitting: Sitting, options: GatherOptions): Promise<Gathered> {
  const { count, quorum, deadlineMs, ...shared } = options;
  const panel = await sitting.step("~panel", () => seatPanel(sitting, options, quorum ?? count ?? 1));
  const enough = quorum ?? panel.agents.length;

  const missing = await sitting.recall<MissingReply[]>("~closed");
  if (missing) {
    const agents = panel.agents.filter((agent) => !missing.some((one) => one.agent === agent));
    const again = await new Poll(sitting, { ...panel, agents }, shared).closed;
    return { replies: again.replies, missing: [...missing, ...again.missing], quorate: again.missing.length === 0 };
  }

  const poll = new Poll(sitting, panel, shared, enough);
  const result = await poll.closed;
  const quorate = result.replies.length >= enough;
  // Who came first is recorded before the rest are cancelled. A shortfall is not, so a retry asks the missing again.
  if (quorate && result.missing.length > 0) await sitting.step("~closed", () => result.missing);
  poll.withdraw();
  return { ...result, quorate };
}

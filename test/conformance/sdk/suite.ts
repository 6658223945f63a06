import { describe, test } from "vitest";
import { children } from "./scenarios/children.ts";
import { connections } from "./scenarios/connections.ts";
import { context } from "./scenarios/context.ts";
import { durable } from "./scenarios/durable.ts";
import { endings } from "./scenarios/endings.ts";
import { errors } from "./scenarios/errors.ts";
import { events } from "./scenarios/events.ts";
import { notices } from "./scenarios/notices.ts";
import { options } from "./scenarios/options.ts";
import { refusals } from "./scenarios/refusals.ts";
import { tokens } from "./scenarios/tokens.ts";
import { values } from "./scenarios/values.ts";
import { play, type Sdk } from "./stage.ts";

/** The first has the longest waits, which the others then run beside. */
export const topics = {
  connections,
  values,
  errors,
  refusals,
  options,
  events,
  endings,
  children,
  durable,
  context,
  notices,
  tokens,
};

/** Every scenario, with a caller in one SDK and an agent in another. */
export function definePairing(caller: Sdk, agent: Sdk) {
  describe.concurrent(`${caller} calls ${agent}`, () => {
    for (const [topic, scenarios] of Object.entries(topics)) {
      for (const scenario of scenarios) {
        test(`${topic}: ${scenario.name}`, (context) => play(scenario, { caller, agent }, context));
      }
    }
  });
}

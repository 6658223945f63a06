import type { CapabilityDefinition, Handler } from "../agent/definition.ts";
import { roles } from "../payloads/receive.ts";
import { checkOptions } from "../values/options.ts";
import { pack, unpack } from "./carriage.ts";
import { type RunHandlerOptions, runHandlerRules } from "./options.ts";
import { Rehearsal } from "./rehearsal.ts";

export { type HandlerEvent, noAnswer, type RunHandlerOptions, type StandIn } from "./options.ts";

/**
 * Runs a handler, or a definition with its schemas, with no mesh. It gives the output as JSON gives it back, or throws
 * what the handler threw. Sleeps take no time, and stand-ins serve its calls and its questions.
 */
export async function runHandler<Output = unknown>(
  handler: Handler<Parameters<Handler>[0], Output> | CapabilityDefinition,
  input?: unknown,
  options: RunHandlerOptions = {},
): Promise<Output> {
  checkOptions("runHandler", options, runHandlerRules);
  const output = await new Rehearsal(options).run(handler, pack(roles.input, input));
  return unpack(roles.output, output) as Output;
}

// The actions that are neither a call nor a repeat. A halt cuts them short, since a person or a clock may take weeks.
import { render, renderText } from "@agent-reach/config/expressions";
import type { Ask, Sleep, Value } from "@agent-reach/config/workflows";
import { hadFinished } from "./children.ts";
import { failureFrom, mark } from "./failures.ts";
import { type Outcome, type Site, stopped } from "./frame.ts";
import { keys } from "./keys.ts";
import { amountFrom, fromPayload, optionFrom, payloadFrom } from "./scope.ts";

/** A value that nothing undoes is computed on every replay, and needs no record. */
export function compute({ run, scope }: Site, { value }: Value): Outcome {
  try {
    return { state: "succeeded", output: render(value, scope) };
  } catch (error) {
    return failureFrom(run, error);
  }
}

export function computeOnRecord(site: Site, { value }: Value): Promise<Outcome> {
  return untilHalted(site, "marked", async () => render(value, site.scope));
}

export function sleep(site: Site, { ms }: Sleep): Promise<Outcome> {
  return untilHalted(site, "one task", async (signal) => {
    await site.run.task.sleep(amountFrom(ms, site.scope) as number, { key: site.key, signal });
    return null;
  });
}

export function ask(site: Site, action: Ask): Promise<Outcome> {
  const { run, key, scope } = site;
  return untilHalted(site, "one task", async (signal) => {
    const { value, by, at } = await run.task.ask(renderText(action.question, scope), {
      schema: action.schema === undefined ? undefined : JSON.parse(action.schema),
      approvers: optionFrom<string[]>(action.approvers, scope),
      timeoutMs: amountFrom(action.timeoutMs, scope),
      default: payloadFrom("the default", action.default, scope),
      key,
      signal,
    });
    return { value: fromPayload(value), by, at: at.toISOString() };
  });
}

/** Work that is not one task is marked when it is done, so that a halted replay can tell whether to go through it. */
export async function untilHalted(
  site: Site,
  trace: "one task" | "marked",
  work: (signal: AbortSignal | undefined) => Promise<unknown>,
): Promise<Outcome> {
  const { run, region, key } = site;
  const witness = trace === "marked" ? keys.mark(key, "done") : key;
  const { halted } = region;
  if (halted && !(await hadFinished(site, witness))) return stopped;
  let output: unknown;
  try {
    output = await work(halted ? undefined : region.signal);
  } catch (error) {
    const failed = failureFrom(run, error);
    return { ...failed, shown: trace === "one task" && failed.error.taskId !== undefined };
  }
  if (trace === "marked") await mark(site, "done");
  return { state: "succeeded", output, witness };
}

// The actions that ask several agents.
import { createHash } from "node:crypto";
import { holds, renderText, type Scope } from "@agent-reach/config/expressions";
import type { Decide, Gather } from "@agent-reach/config/workflows";
import type { DecideOptions } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { untilHalted } from "./actions.ts";
import { optionsAt } from "./call.ts";
import { failureFrom } from "./failures.ts";
import type { Outcome, Site } from "./frame.ts";
import { keys } from "./keys.ts";
import { amountFrom, fromPayload, optionFrom, payloadFrom } from "./scope.ts";

type Request = ReturnType<typeof requestOf>;

export async function poll(site: Site, action: Gather | Decide): Promise<Outcome> {
  const { mesh } = site.run;
  let request: Request;
  try {
    request = requestOf(site, action);
  } catch (error) {
    return failureFrom(site.run, error);
  }
  const { input, options, ruling } = request;
  const key = await keyFor(site, request);
  return untilHalted({ ...site, key }, "marked", async (signal) => {
    const own = { ...options, key, signal };
    if (action.type === "decide") return mesh.decide(action.capability, input, { ...own, rules: [() => ruling] });
    const { replies, ...rest } = await mesh.gather(action.capability, input, own);
    return { replies: replies.map(({ agent, output }) => ({ agent, output: fromPayload(output) })), ...rest };
  });
}

function requestOf(site: Site, action: Gather | Decide) {
  const { scope } = site;
  const { count, quorum, deadlineMs } = action;
  const decision = action.type === "decide" ? action : undefined;
  const rule = decision?.rules.find((each) => holds(each.if, scope));
  return {
    input: payloadFrom("the input", action.input, scope),
    options: {
      ...optionsAt(site, action.options),
      count: amountFrom(count, scope),
      quorum: amountFrom(quorum, scope),
      deadlineMs: amountFrom(deadlineMs, scope),
      ...(decision && termsOf(decision, scope)),
    },
    ruling: rule && { verdict: renderText(rule.verdict, scope), reason: rule.reason && renderText(rule.reason, scope) },
  };
}

function termsOf(
  { choices, arbiter, notes }: Decide,
  scope: Scope,
): Pick<DecideOptions, "choices" | "arbiter" | "notes"> {
  return {
    choices: optionFrom<string[]>(choices, scope),
    arbiter:
      !arbiter || "capability" in arbiter
        ? arbiter
        : {
            approvers: optionFrom<string[]>(arbiter.approvers, scope),
            timeoutMs: amountFrom(arbiter.timeoutMs, scope),
          },
    notes: payloadFrom("the notes", notes, scope),
  };
}

/** A retry reuses a poll's inner steps by their keys alone, so one that now asks something else needs other keys. */
async function keyFor({ run: { task }, region, key }: Site, { input, options, ruling }: Request): Promise<string> {
  const request = JSON.stringify([input?.text, options, ruling]);
  const digest = createHash("sha256").update(request).digest().readUIntBE(0, 6);
  const first: unknown = await (region.halted
    ? task.recall(keys.request(key))
    : task.step(keys.request(key), () => digest));
  return first === undefined || (first as JsonText).text === `${digest}` ? key : keys.generation(key, digest);
}

import {
  builtIn,
  defaultLimits,
  type Fence,
  fromFailure,
  isBuiltIn,
  outsideFences,
  quote,
  ReachError,
  withFences,
} from "@agent-reach/protocol";
import { CapabilitySchema } from "@agent-reach/protocol/registry";
import { create } from "@bufbuild/protobuf";
import { v7 } from "uuid";
import { buildCard, type Card, type Routine } from "../agent/card.ts";
import type { CapabilityDefinitions } from "../agent/definition.ts";
import { failureOf, failureOfThrown } from "../agent/failure.ts";
import { onAbort } from "../connection/abort.ts";
import { abortedError } from "../connection/connection.ts";
import { roles } from "../payloads/receive.ts";
import { type CapabilityInfo, toCapabilityInfo } from "../registry/capabilities.ts";
import { JsonText } from "../values/json.ts";
import { isRecord } from "../values/options.ts";
import { Answers, type AskRequest } from "./answers.ts";
import { unpack } from "./carriage.ts";
import { Clock } from "./clock.ts";
import { LocalChildren, type NewChild } from "./local-children.ts";
import { LocalRun, type RunSetting } from "./local-run.ts";
import type { HandlerEvent, RunHandlerOptions, StandIn } from "./options.ts";

type Report = (event: HandlerEvent) => void;

/** What a task hands down to its children. */
interface Heritage extends Pick<RunSetting, "labels" | "project" | "context"> {
  hops: number;
  fences: readonly Fence[] | undefined;
}

/** One handler under test, and the stand-ins that take the mesh's place around it. */
export class Rehearsal {
  readonly #options: RunHandlerOptions;
  readonly #standIns: ReadonlyMap<string, Routine>;
  readonly #offered: readonly CapabilityInfo[];
  readonly #traceId = v7().replaceAll("-", "");
  readonly #clock = new Clock();
  readonly #answers: Answers;
  readonly #stop = new AbortController();

  constructor(options: RunHandlerOptions) {
    this.#options = options;
    this.#answers = new Answers(options.answers, this.#clock);
    const calls = Object.entries(options.calls ?? {});
    const { routines, message } = cardOf(Object.fromEntries(calls.map(([name, given]) => [name, asDefinition(given)])));
    this.#standIns = routines;
    this.#offered = (message.capabilities ?? []).map((each) => toCapabilityInfo(create(CapabilitySchema, each)));
  }

  async run(handler: unknown, input: JsonText): Promise<JsonText> {
    const {
      maxAttempts = 1,
      replay,
      signal,
      onEvent,
      allow,
      caller,
      labels,
      project,
      context,
      session,
      orderingKey,
      sequence,
    } = this.#options;
    const routine = cardOf({ runHandler: handler }).routines.get("runHandler") as Routine;
    const report: Report = (event) => this.#insisting(() => onEvent?.(event));
    const place = { id: v7(), traceId: this.#traceId, signal: this.#stop.signal };
    const heritage = { labels, project, context, hops: 0, fences: allow && [{ patterns: allow, setBy: place.id }] };
    const standIns = this.#standInsOf(heritage, report);
    const { children } = standIns;
    const run = new LocalRun({
      ...heritage,
      ...place,
      caller,
      session,
      orderingKey,
      sequence,
      routine,
      input,
      standIns,
    });
    if (signal?.aborted) throw abortedError(signal);
    const stopListening = signal && onAbort(signal, () => this.#stop.abort(abortedError(signal)));
    try {
      let output: JsonText | undefined;
      for (let spent = 1; !output; spent++) {
        output = await run.attempt(report).catch((error) => {
          if (!run.retryable || spent === maxAttempts) throw error;
          return undefined;
        });
      }
      if (!replay) return output;
      children.refuseNew = (what) => this.#fail(notRepeatable(what));
      await run.attempt();
      return output;
    } finally {
      stopListening?.();
      children.parentEnded();
    }
  }

  #standInsOf(heritage: Heritage, report?: Report): RunSetting["standIns"] {
    return {
      children: this.#childrenOf(heritage, report),
      allowed: this.#offered.filter(({ name }) => !outsideFences(heritage.fences, name)),
      refuse: (method) => this.#fail(needsMesh(method)),
    };
  }

  #childrenOf(heritage: Heritage, report?: Report): LocalChildren {
    const admit = (capability: string): void => {
      const outside = !isBuiltIn(capability) && outsideFences(heritage.fences, capability);
      if (outside) throw outside;
    };
    return new LocalChildren(admit, (child, signal) => {
      const input = unpack(roles.input, child.input);
      if (child.capability === builtIn.sleep) {
        const { ms } = input as { ms: number };
        report?.({ type: "sleep", data: { ms } });
        return this.#clock.wait(ms, signal).then(() => new JsonText("null"));
      }
      if (child.capability === builtIn.ask) {
        const { question, approvers, timeoutMs } = input as AskRequest;
        report?.({ type: "ask", data: { question, approvers, timeoutMs } });
        return this.#insisting(() => this.#answers.answer(input as AskRequest, child.options.key, signal));
      }
      report?.({ type: "call", data: { capability: child.capability, input, options: child.options } });
      const routine = this.#standIns.get(child.capability) ?? this.#fail(this.#noStandIn(child.capability));
      return this.#runStandIn(routine, child, heritage, signal);
    });
  }

  async #runStandIn(routine: Routine, child: NewChild, above: Heritage, signal: AbortSignal): Promise<JsonText> {
    const { id, capability, input, options } = child;
    const { maxHops } = defaultLimits;
    if (above.hops === maxHops) {
      throw new ReachError("HOP_LIMIT", `the call of ${quote(capability)} would make a chain of over ${maxHops} hops`);
    }
    const heritage = {
      labels: { ...above.labels, ...options.labels },
      project: options.project ?? above.project,
      context: options.context === undefined ? above.context : undefined,
      hops: above.hops + 1,
      fences: withFences(above.fences, options.allow && [{ patterns: options.allow, setBy: id }]),
    };
    const standIns = this.#standInsOf(heritage);
    const place = { id, traceId: this.#traceId, signal, session: options.session };
    const run = new LocalRun({ ...heritage, ...place, routine, input, standIns });
    try {
      return await run.attempt();
    } catch (error) {
      const failure = run.judged && error instanceof ReachError ? failureOf(error) : failureOfThrown(error);
      throw fromFailure({ ...failure, taskId: id });
    } finally {
      standIns.children.parentEnded();
    }
  }

  #noStandIn(capability: string): ReachError {
    const known = [...this.#standIns.keys()].map(quote).join(", ") || "none";
    const message = `runHandler has no stand-in for ${quote(capability)}; add one to "calls", which has ${known}`;
    return new ReachError("UNKNOWN_CAPABILITY", message);
  }

  #insisting<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      return this.#fail(error);
    }
  }

  /** A fault of the test ends the whole run, so that no `catch` of the handler's can hide it. */
  #fail(error: unknown): never {
    this.#stop.abort(error);
    throw error;
  }
}

function cardOf(capabilities: object): Card {
  return buildCard("runHandler", { capabilities: capabilities as CapabilityDefinitions });
}

/** No JSON value holds a function, so an output is never taken for a definition. */
function asDefinition(given: StandIn): unknown {
  const runs = typeof given === "function" || (isRecord(given) && typeof given.handler === "function");
  return runs ? given : () => given;
}

function needsMesh(method: string): ReachError {
  const message = `${method} needs a mesh, and runHandler has only call, submit and tools; test the handler with startMesh`;
  return new ReachError("INVALID_ARGUMENT", message);
}

function notRepeatable(what: string): ReachError {
  const advice = "make whatever varies, such as a time, a random number or a model's words, inside a step";
  return new ReachError("IDEMPOTENCY_CONFLICT", `when it ran again, the handler ${what}, which is new; ${advice}`);
}

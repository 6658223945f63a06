import { isMap } from "@agent-reach/config/expressions";
import { PermanentError, ReachError, type Task } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { jsonTextOf, valueIn } from "./payloads.ts";
import type { Redactor } from "./redactor.ts";

/** Applies all of an action's redactors to what leaves the bridge beside its output: progress, errors and log lines. */
export class Privacy {
  readonly #redactors: readonly Redactor[];

  constructor(redactors: readonly Redactor[]) {
    this.#redactors = redactors;
  }

  payload(data: unknown): JsonText {
    return jsonTextOf(this.#value(data instanceof JsonText ? valueIn(data) : data), "the data");
  }

  task(task: Task): Task {
    if (this.#redactors.length === 0) return task;
    return new Proxy(task, {
      get: (_, key: keyof Task) =>
        key === "progress" || key === "emit" ? (data: unknown) => task[key](this.payload(data)) : task[key],
    });
  }

  /** Changes the error itself, since its class and its identity tell the SDK what to do with the task. */
  error(error: unknown, source: JsonText): unknown {
    if (this.#redactors.length === 0 || !(error instanceof Error)) return error;
    const given = error instanceof PermanentError || error instanceof ReachError ? error.details : undefined;
    const details = given instanceof JsonText ? valueIn(given) : given;
    const [texts, sources] = [
      [error.message, ...stringsIn(details)],
      [valueIn(source), details],
    ];
    const echoes = this.#redactors.map((each) => each.echoes(texts, sources));
    const hide = (text: string): string => this.#redactors.reduce((rest, each, i) => each.text(rest, echoes[i]), text);
    const within = (value: unknown): unknown => {
      if (typeof value === "string") return hide(value);
      if (Array.isArray(value)) return value.map(within);
      return isMap(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, within(each)])) : value;
    };
    const message = hide(error.message);
    const clean = {
      message,
      stack: `${error.name}: ${message}`,
      cause: undefined,
      ...(given !== undefined && { details: jsonTextOf(within(this.#value(details)), "the details") }),
    };
    for (const [key, value] of Object.entries(clean)) Object.defineProperty(error, key, { value, configurable: true });
    return error;
  }

  #value(value: unknown): unknown {
    return this.#redactors.reduce((rest, redactor) => redactor.value(rest), value);
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return Array.isArray(value) || isMap(value) ? Object.values(value).flatMap(stringsIn) : [];
}

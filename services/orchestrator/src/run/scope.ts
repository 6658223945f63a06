// Between the values that expressions see and the payloads and options that the SDK takes.
import { fromJson, preview, render, type Scope, toJson } from "@agent-reach/config/expressions";
import type { Amount, Template } from "@agent-reach/config/workflows";
import { type FailureData, payloadCeilingBytes, ReachError } from "@agent-reach/protocol";
import { JsonText } from "@agent-reach/sdk/verbatim";
import type { EndedStep, EndedSteps, StepView } from "./frame.ts";

/** A payload of a verbatim mesh, with every digit and attachment. */
export function fromPayload(payload: unknown): unknown {
  const { text, attachments } = payload as JsonText;
  return fromJson(text, attachments);
}

/** The SDK holds it to the mesh's own limit. */
export function toPayload(what: string, value: unknown): JsonText {
  const { text, attachments } = toJson(value, what, payloadCeilingBytes);
  return new JsonText(text, attachments);
}

export function payloadFrom(what: string, template: Template | undefined, scope: Scope): JsonText | undefined {
  return template === undefined ? undefined : toPayload(what, render(template, scope));
}

/** For an option of the SDK, which checks its type. */
export function optionFrom<Option>(template: Template | undefined, scope: Scope): Option | undefined {
  return template === undefined ? undefined : JSON.parse(toJson(render(template, scope), "an option").text);
}

/** As `optionFrom`. */
export function amountFrom(amount: Amount | undefined, scope: Scope): number | undefined {
  return typeof amount === "string" ? optionFrom<number>(amount, scope) : amount;
}

export function itemsFrom(template: Template, scope: Scope): readonly unknown[] {
  const items = render(template, scope);
  if (Array.isArray(items)) return items;
  throw new ReachError("INVALID_ARGUMENT", `forEach must give a list, and ${template} gives ${preview(items)}`);
}

export function viewsOf(steps: Iterable<readonly [string, EndedStep]>): Record<string, StepView> {
  return Object.fromEntries(Array.from(steps, ([id, { view }]) => [id, view]));
}

export function outputsOf(steps: EndedSteps): Record<string, unknown> {
  return Object.fromEntries(Array.from(steps, ([id, { view }]) => [id, view.output]));
}

/** Every field is there, so that an expression can compare any of them. */
export function errorValue({ reason, message, code, detailsJson, taskId }: FailureData): Record<string, unknown> {
  return { reason, message, code: code ?? null, details: fromJson(detailsJson ?? "null"), taskId: taskId ?? null };
}

import {
  checkName,
  checkSize,
  compileSchema,
  maxAudience,
  maxDurationMs,
  parsePayload,
  quote,
  ReachError,
  type SchemaCheck,
} from "@agent-reach/protocol";

/** The input of `reach.ask`. The default is text, so that no digit of it changes. */
export interface AskRequest {
  question: string;
  schema?: object | boolean;
  approvers?: string[];
  timeoutMs?: number;
  defaultJson?: string;
}

const members = ["question", "schema", "approvers", "timeoutMs", "defaultJson"];
const maxSchemaBytes = 64 * 1024;
const maxCompiled = 100;

/** Compiling takes milliseconds, and a fan-out asks thousands of questions with one schema. */
const compiled = new Map<string, SchemaCheck>();

/** What is wrong with an answer, or undefined if nothing is. */
export function misfit(schema: AskRequest["schema"], value: unknown, root: string): string | undefined {
  if (schema === undefined) return undefined;
  const json = JSON.stringify(schema);
  let check = compiled.get(json);
  if (!check) {
    checkSize("the question's schema", json, maxSchemaBytes, "simplify it");
    check = compileSchema("the question's schema", json);
    if (compiled.size === maxCompiled) compiled.clear();
    compiled.set(json, check);
  }
  return check(value, root);
}

function invalid(message: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", message);
}

/** Refuses, while its asker can still be told, whatever would leave a question that cannot be answered. */
export function checkRequest(value: unknown, maxBytes: number): AskRequest {
  if (typeof value !== "object" || value === null) {
    throw invalid(`the input of "reach.ask" must be inline JSON, such as {"question":"Which one?"}`);
  }
  const unknown = Object.keys(value).find((member) => !members.includes(member));
  if (unknown !== undefined) throw invalid(`a question has no ${quote(unknown)}; it takes ${members.join(", ")}`);
  const { question, schema, approvers, timeoutMs, defaultJson } = value as AskRequest;
  if (typeof question !== "string" || question.trim() === "") throw invalid("the question has no text; give it some");
  if (approvers !== undefined) checkApprovers(approvers);
  if (timeoutMs !== undefined && !(Number.isInteger(timeoutMs) && timeoutMs >= 1 && timeoutMs <= maxDurationMs)) {
    throw invalid(`the question's timeoutMs must be a whole number from 1 to ${maxDurationMs}`);
  }
  if (defaultJson === undefined) {
    misfit(schema, null, "");
    return value as AskRequest;
  }
  if (typeof defaultJson !== "string") throw invalid("the question's defaultJson must be a string of JSON text");
  if (timeoutMs === undefined) throw invalid("the question has a default but no timeout; give it timeoutMs too");
  const problem = misfit(schema, parsePayload("the default", defaultJson, maxBytes, "INVALID_ARGUMENT"), "default");
  if (problem) throw invalid(`the default answer does not fit the question's schema: ${problem}`);
  return value as AskRequest;
}

function checkApprovers(approvers: unknown): void {
  if (!Array.isArray(approvers) || approvers.some((name) => typeof name !== "string")) {
    throw invalid("the question's approvers must be a list of names");
  }
  if (approvers.length === 0) {
    throw invalid("the question's approvers are empty, so nobody could answer; leave them out to let anybody");
  }
  if (approvers.length > maxAudience) {
    throw new ReachError(
      "TOO_LARGE",
      `the question has ${approvers.length} approvers, and the limit is ${maxAudience}`,
    );
  }
  for (const name of approvers) checkName("an approver", name);
}

import { compileSchema, quote, ReachError } from "@agent-reach/protocol";
import { JsonText } from "../values/json.ts";
import { pack } from "./carriage.ts";
import type { Clock } from "./clock.ts";
import { noAnswer, type RunHandlerOptions } from "./options.ts";

/** The input of `reach.ask`. */
export interface AskRequest {
  question: string;
  schema?: object;
  approvers?: string[];
  timeoutMs?: number;
  defaultJson?: string;
}

/** Stands in for the people whom a handler asks. */
export class Answers {
  readonly #given: NonNullable<RunHandlerOptions["answers"]>;
  readonly #clock: Clock;
  #asked = 0;

  constructor(given: RunHandlerOptions["answers"], clock: Clock) {
    this.#given = given ?? [];
    this.#clock = clock;
  }

  /** It throws at once if the test has no fitting answer, and rejects if the question times out. */
  answer(request: AskRequest, key: string | undefined, signal: AbortSignal): Promise<JsonText> {
    const { question, schema, approvers } = request;
    const value = this.#find(question, key);
    if (value === noAnswer) return this.#timeOut(request, signal);
    const what = `the answer to ${quote(question)}`;
    const { text } = pack({ what, malformed: "INVALID_INPUT" }, value);
    const problem =
      schema && compileSchema("the question's schema", JSON.stringify(schema))(JSON.parse(text), "answer");
    if (problem) throw new ReachError("INVALID_INPUT", `${what} does not fit the question's schema: ${problem}`);
    return Promise.resolve(outputOf(approvers?.[0] ?? "tester", text));
  }

  #find(question: string, key: string | undefined): unknown {
    const given = this.#given as Record<string, unknown>;
    const number = ++this.#asked;
    const names = Array.isArray(given) ? [String(number - 1)] : [key ?? question, question];
    const found = names.find((name) => Object.hasOwn(given, name));
    if (found !== undefined) return given[found];
    const advice = Array.isArray(given)
      ? `it is question ${number}, and "answers" has ${given.length}`
      : 'add its key or its text to "answers"';
    throw new ReachError("NOT_FOUND", `runHandler has no answer to ${JSON.stringify(question)}; ${advice}`);
  }

  async #timeOut({ question, timeoutMs, defaultJson }: AskRequest, signal: AbortSignal): Promise<JsonText> {
    // One with no timeout outlasts every sleep that it races, and then is all that is left to wait for.
    await this.#clock.wait(timeoutMs ?? Number.MAX_SAFE_INTEGER, signal);
    if (timeoutMs === undefined) {
      const message = `${quote(question)} gets noAnswer and has no timeoutMs, so the handler would wait for ever`;
      throw new ReachError("INVALID_ARGUMENT", message);
    }
    if (defaultJson !== undefined) return outputOf("reach.timeout", defaultJson);
    throw new ReachError("TIMED_OUT", `nobody answered ${quote(question)} within ${timeoutMs} ms`, { retryable: true });
  }
}

function outputOf(by: string, valueJson: string): JsonText {
  return new JsonText(`{"by":${JSON.stringify(by)},"at":"${new Date().toISOString()}","value":${valueJson}}`);
}

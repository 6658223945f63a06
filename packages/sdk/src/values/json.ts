import { checkSize, messageOf, ReachError } from "@agent-reach/protocol";

/** JSON that is sent as it stands, so that no digit of it changes. */
export class JsonText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Turns a payload's text into what the user is given. */
export type ReadJson = (json: string) => unknown;

/** `undefined` is sent as `null`. `what` names the value in errors, and `malformed` is their reason if it is not JSON. */
export function writeJson(
  what: string,
  value: unknown,
  maxBytes: number,
  malformed: "INVALID_INPUT" | "INVALID_OUTPUT" | "INVALID_ARGUMENT",
): string {
  let json: string | undefined;
  try {
    json = value instanceof JsonText ? value.text : JSON.stringify(value ?? null);
  } catch (error) {
    if (error instanceof RangeError) {
      throw new ReachError("TOO_LARGE", `${what} is too deep or too long to write as JSON; send it in smaller parts`);
    }
    throw new ReachError(malformed, `${what} is not JSON (${messageOf(error)}); send plain data`);
  }
  if (json === undefined) throw new ReachError(malformed, `${what} is a ${typeof value}, not JSON; send plain data`);
  // A Map, a Set, a generator or a promise is written as an empty object, and would be lost without a word.
  const kind = json === "{}" ? (value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] : undefined;
  if (kind) throw new ReachError(malformed, `${what} is of type ${kind}, not JSON; ${adviceFor(kind)}`);
  checkSize(what, json, maxBytes);
  return json;
}

function adviceFor(kind: string): string {
  if (kind === "Promise") return "await it";
  return kind.endsWith("Generator") ? "send pieces with task.emit, and return plain data" : "send plain data";
}

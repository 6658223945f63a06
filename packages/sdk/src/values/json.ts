import { checkSize, type Malformed, messageOf, ReachError } from "@agent-reach/protocol";
import { type Attached, detach, mayHoldBytes } from "./attachments.ts";

/** JSON that is sent as it stands, so that no digit of it changes. It has `null` at the place of each attachment. */
export class JsonText {
  readonly text: string;
  readonly attachments: readonly Attached[];

  constructor(text: string, attachments: readonly Attached[] = []) {
    this.text = text;
    this.attachments = attachments;
  }
}

/** Turns a payload's text into what the user is given. */
export type ReadJson = (json: string) => unknown;

/**
 * Gives the JSON alone, unless the value holds bytes. `undefined` is sent as `null`. `what` names the value in errors,
 * and `malformed` is their reason if it is not JSON.
 */
export function serialize(what: string, value: unknown, malformed: Malformed): string | JsonText {
  if (value instanceof JsonText) return value.attachments.length > 0 ? value : value.text;
  let json: string | undefined;
  try {
    const parts = mayHoldBytes(value) ? detach(what, value, malformed) : undefined;
    if (parts?.found.length) return new JsonText(JSON.stringify(parts.rest), parts.found);
    json = JSON.stringify(value ?? null);
  } catch (error) {
    if (error instanceof ReachError) throw error;
    if (error instanceof RangeError) {
      throw new ReachError("TOO_LARGE", `${what} is too deep or too long to write as JSON; send it in smaller parts`);
    }
    throw new ReachError(malformed, `${what} is not JSON (${messageOf(error)}); send plain data`);
  }
  if (json === undefined) throw new ReachError(malformed, `${what} is a ${typeof value}, not JSON; send plain data`);
  // A Map, a Set, a generator or a promise is written as an empty object, and would be lost without a word.
  const kind = json === "{}" ? (value as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] : undefined;
  if (kind) throw new ReachError(malformed, `${what} is of type ${kind}, not JSON; ${adviceFor(kind)}`);
  return json;
}

/** As `serialize`, for what always travels inline. */
export function writeJson(what: string, value: unknown, maxBytes: number, malformed: Malformed): string {
  const json = serialize(what, value, malformed);
  if (typeof json !== "string") {
    const advice = "write them to a context entry, and send that entry's id";
    throw new ReachError(malformed, `${what} holds a file or other bytes, and can only be JSON; ${advice}`);
  }
  checkSize(what, json, maxBytes, "write it to a context entry, and send that entry's id");
  return json;
}

function adviceFor(kind: string): string {
  if (kind === "Promise") return "await it";
  return kind.endsWith("Generator") ? "send pieces with task.emit, and return plain data" : "send plain data";
}

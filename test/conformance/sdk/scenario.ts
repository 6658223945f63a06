// What scenarios are written with. Their handlers run here, and whatever those do is done by the agent's SDK.
import { createHash } from "node:crypto";

export interface Scenario {
  name: string;
  /** On the mesh that has tokens, and short leases and waits. */
  strict?: boolean;
  /** Skipped where the driver in that role says that it lacks "giveUp". */
  givesUp?: "caller" | "agent";
  play(stage): Promise<void>;
}

/** A promise with its `open`. */
export function latch() {
  let open: (value?: unknown) => void;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

export const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    (result) => Promise.reject(new Error(`it should have failed, but gave ${JSON.stringify(result)}`)),
    (error) => error,
  );

export const permanent = (message: string, parts = {}) => ({ kind: "permanent", message, ...parts });
export const retryAfter = (afterMs: number, message: string) => ({ kind: "retryAfter", afterMs, message });
export const notJson = { $notJson: true };
export const bytes = (data: string | Buffer) => ({ $bytes: Buffer.from(data).toString("base64") });
export const file = (data: string | Buffer, name: string, mediaType: string) => ({
  $file: Buffer.from(data).toString("base64"),
  name,
  mediaType,
});

export const echo = (input) => input;

/** A handler that runs until its attempt is aborted. `started` gives its task. */
export function holding() {
  const started = latch();
  const handler = (_input, task) => {
    started.open(task);
    return task.aborted.then(() => "too late");
  };
  return { started, handler };
}

export async function eventsOf(opening) {
  const [stream, events] = [await opening, []];
  for (let next = await stream.next(); !next.done; next = await stream.next()) events.push(next.value);
  return events;
}

export const outcomesOf = async (handle) => (await handle.get()).attempts.map(({ outcome }) => outcome);

/** SDKs may show what is absent as missing, null or empty. */
export function present(record) {
  const isEmpty = (value) => value === null || (typeof value === "object" && Object.keys(value).length === 0);
  return JSON.parse(JSON.stringify(record), (key, value) => (key !== "" && isEmpty(value) ? undefined : value));
}

// These three follow docs/protocol.md, and use nothing of any SDK.
export const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

export function childId(parentId: string, key: string) {
  const hex = sha256(`${parentId}/${key}`);
  const variant = (8 + (Number.parseInt(hex[16], 16) % 4)).toString(16);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

export function defaultKey(capability: string, input: unknown, occurrence: number | string, options = {}) {
  const { agent = "", instance = "", agentTags = [], version = "", context = "", project = "" } = options;
  const target = JSON.stringify([capability, agent, instance, agentTags, version, context, project]);
  return `${sha256(target + JSON.stringify(input))}#${occurrence}`;
}

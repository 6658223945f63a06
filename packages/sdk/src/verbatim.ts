import { CallbackService } from "@agent-reach/protocol/callback";
import type { AuditPage, AuditPageOptions } from "./audit/audit.ts";
import { auditPage } from "./audit/calls.ts";
import { type Relaying, relaying } from "./caller/relaying.ts";
import { assemble, openCaller } from "./connect.ts";
import { Connection } from "./connection/connection.ts";
import { currentTask } from "./connection/current-task.ts";
import { type ConnectOptions, readSettings } from "./connection/settings.ts";
import type { BoardChange } from "./context/board.ts";
import { boardOf } from "./context/board-calls.ts";
import type { Mesh } from "./mesh.ts";
import { writePayload } from "./payloads/cargo.ts";
import type { CapabilityInfo } from "./registry/capabilities.ts";
import { type CallableFilter, listCallable, watchCallable } from "./tools/callable.ts";
import { type FindOptions, type Ranking, rankCallable } from "./tools/find.ts";
import { JsonText } from "./values/json.ts";

export { type UnopenedCheck, unopenedCheck } from "./agent/unopened-check.ts";
export { type UpstreamOption, upstream } from "./caller/draft.ts";
export { finalStates, taskStates, unfinishedStates } from "./caller/states.ts";
export { leaveRunning } from "./connection/abort.ts";
export { asLentTask, lendTask } from "./scripts/script-task.ts";
export { passingOn } from "./telemetry/current-span.ts";
export { type Attached, pointerTo } from "./values/attachments.ts";
export { fillIn, sortMembers, stringifyWith, tokensOf } from "./values/json-tokens.ts";
export { type CallableFilter, type Connection, JsonText, type Ranking };

export interface VerbatimMesh extends Mesh, Relaying {
  /** Throws what the task would fail with if its handler returned this, while the handler can still act on it. */
  checkOutput(output: JsonText): void;
  /** Keeps the current handler from being parked until the promise, which no task's ending stands for, has settled. */
  unparked<T>(promise: Promise<T>): Promise<T>;
  /** Of a `reach.callback` child of the current handler. Undefined once that child has ended. */
  callbackSecret(id: string): Promise<string | undefined>;
  /** What `tools` is made from: each capability that this caller may call, once, by name. */
  callable(filter?: CallableFilter): Promise<CapabilityInfo[]>;
  /** What `find` gives, with what the router says of how it ranked them. */
  rank(text: string, options?: FindOptions): Promise<Ranking>;
  /** What `audit` is made from, for a reader who comes back for each page. */
  auditPage(options: AuditPageOptions): Promise<AuditPage>;
  /** A board's `list`, which fails with `TOO_LARGE` as soon as it has read more than `maxBytes`. */
  listBoard(project: string, maxBytes: number): Promise<BoardChange[]>;
  /** Yields a digest of that list, at once and after each change. */
  watchCallable(filter: CallableFilter, signal: AbortSignal): AsyncGenerator<string, void>;
}

/** A mesh that gives every payload as `JsonText`, for programs that must pass JSON on byte for byte. */
export async function connectVerbatim(options: ConnectOptions = {}, env?: NodeJS.ProcessEnv): Promise<VerbatimMesh> {
  const connection = new Connection(readSettings(options, env));
  const read = (json: string): JsonText => new JsonText(json);
  const caller = await openCaller(connection, read);
  return {
    ...assemble(connection, caller, read),
    ...relaying(connection, caller),
    checkOutput: (output) => void writePayload("the output", output, connection.limits, "INVALID_OUTPUT"),
    unparked: (promise) => promise.finally(currentTask(connection.namespace)?.beginErrand()),
    callable: (filter = {}) => listCallable(connection, filter),
    rank: (text, options) => rankCallable(connection, text, options),
    auditPage: (options) => auditPage(connection, read, options),
    listBoard: (project, maxBytes) => boardOf({ connection, read }, project, maxBytes).list(),
    watchCallable: (filter, signal) => watchCallable(connection, filter, signal),
    async callbackSecret(id) {
      const options = { principal: connection.author({}), patienceMs: connection.contextPatienceMs() };
      return (await connection.unary(CallbackService.method.getCallbackSecret, { id }, options)).secret || undefined;
    },
  };
}

/** The routers of a mesh, for a service's calls that the SDK has no method for. It dials only when it is used. */
export function openConnection(options: ConnectOptions): Connection {
  return new Connection(readSettings(options));
}

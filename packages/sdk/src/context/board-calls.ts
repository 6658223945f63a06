import { randomUUID } from "node:crypto";
import { quote, ReachError } from "@agent-reach/protocol";
import * as wire from "@agent-reach/protocol/board";
import { abortedError, type RequestOptions } from "../connection/connection.ts";
import { writeJson } from "../values/json.ts";
import { abortSignal, checkOptions, flag, integer, mistyped, name, type Rules } from "../values/options.ts";
import { dateOf } from "../values/time.ts";
import type { Board, BoardChange, BoardHistoryOptions, BoardWatchOptions, BoardWriteOptions } from "./board.ts";
import type { ContextParts } from "./parts.ts";

const maxLimit = 2 ** 32 - 1;
const counter = integer(0, Number.MAX_SAFE_INTEGER);
const writeRules: Rules<BoardWriteOptions> = { ifVersion: counter, detached: flag };
const historyRules: Rules<BoardHistoryOptions> = {
  limit: integer(1, maxLimit),
  before: integer(1, Number.MAX_SAFE_INTEGER),
};
const watchRules: Rules<BoardWatchOptions> = { after: counter, signal: abortSignal };

interface Target extends Pick<ContextParts, "connection" | "read"> {
  project: string;
  maxListBytes: number;
}

/** `maxListBytes` bounds the values that `list` holds, for a program that shares its memory among callers. */
export function boardOf(
  { connection, read }: Pick<ContextParts, "connection" | "read">,
  project: string,
  maxListBytes = Number.POSITIVE_INFINITY,
): Board {
  name("the board's project", project);
  const board: Target = { connection, read, project, maxListBytes };
  return {
    project,
    async get(key) {
      checkKey(key);
      const { change } = await connection.unary(
        wire.BoardService.method.getBoardValue,
        { project, key },
        asReader(board),
      );
      return change ? show(board, change) : { key, value: undefined, version: 0 };
    },
    async set(key, value, options = {}) {
      checkKey(key);
      const what = `the value of ${quote(key)}`;
      if (value === undefined) throw mistyped(what, value, "JSON (to remove a key, use delete)");
      const json = writeJson(what, value, connection.limits.maxInlinePayloadBytes, "INVALID_ARGUMENT");
      return (await write(board, key, json, options)) as BoardChange;
    },
    async delete(key, options = {}) {
      checkKey(key);
      return (await write(board, key, undefined, options)) as BoardChange<undefined> | undefined;
    },
    list: async () => (await snapshot(board, asReader(board))).changes,
    async history(key, options = {}) {
      checkKey(key);
      checkOptions("board.history", options, historyRules);
      return history(board, key, options);
    },
    async *watch(options = {}) {
      checkOptions("board.watch", options, watchRules);
      const { signal } = options;
      for await (const change of follow(board, options)) {
        if (signal?.aborted) throw abortedError(signal);
        yield change;
      }
    },
  };
}

async function write(board: Target, key: string, json: string | undefined, options: BoardWriteOptions) {
  const { connection, project } = board;
  checkOptions(json === undefined ? "board.delete" : "board.set", options, writeRules);
  const action: wire.WriteBoardRequest["action"] =
    json === undefined ? { case: "delete", value: true } : { case: "valueJson", value: json };
  const ifVersion = options.ifVersion === undefined ? undefined : BigInt(options.ifVersion);
  const request = { project, key, action, ifVersion, writeId: randomUUID() };
  const { change } = await connection.unary(wire.BoardService.method.writeBoard, request, {
    principal: connection.author(options),
  });
  return change && show(board, change, json);
}

async function snapshot(board: Target, options: RequestOptions): Promise<{ changes: BoardChange[]; revision: bigint }> {
  const { connection, project, maxListBytes } = board;
  const changes: BoardChange[] = [];
  let bytes = 0;
  for (let revision: bigint | undefined; ; ) {
    const request = { project, revision, afterKey: changes.at(-1)?.key };
    const part: wire.ListBoardValuesResponse = await connection.unary(
      wire.BoardService.method.listBoardValues,
      request,
      options,
    );
    for (const change of part.changes) {
      changes.push(show(board, change));
      bytes += Buffer.byteLength(change.key) + Buffer.byteLength(change.valueJson ?? "");
    }
    if (bytes > maxListBytes) {
      const message = `the board of ${quote(project)} holds more than the limit of ${maxListBytes} bytes`;
      throw new ReachError("TOO_LARGE", `${message}; read its keys one by one`);
    }
    revision = part.revision;
    if (!part.more) return { changes, revision };
  }
}

async function history(board: Target, key: string, options: BoardHistoryOptions): Promise<BoardChange[]> {
  const { connection, project } = board;
  const { limit = maxLimit, before = 0 } = options;
  const changes: BoardChange[] = [];
  for (let more = true; more && changes.length < limit; ) {
    const beforeVersion = BigInt(changes.at(-1)?.version ?? before);
    const part = await connection.unary(
      wire.BoardService.method.listBoardHistory,
      {
        project,
        key,
        beforeVersion,
        limit: limit - changes.length,
      },
      asReader(board),
    );
    for (const change of part.changes) changes.push(show(board, change));
    more = part.more;
  }
  return changes;
}

async function* follow(board: Target, { after, signal }: BoardWatchOptions): AsyncGenerator<BoardChange, void> {
  const { connection, project } = board;
  const options = { ...asReader(board), signal, patienceMs: Number.POSITIVE_INFINITY };
  let afterRevision = BigInt(after ?? 0);
  if (after === undefined) {
    const { changes, revision } = await snapshot(board, options);
    afterRevision = revision;
    // So revisions only rise, and a program that resumes after any of them misses nothing.
    yield* changes.sort((a, b) => a.revision - b.revision);
  }
  for await (const { changes } of connection.stream(
    wire.BoardService.method.watchBoard,
    () => ({ project, afterRevision }),
    options,
  )) {
    for (const change of changes) {
      afterRevision = change.revision;
      yield show(board, change);
    }
  }
}

function show({ read }: Target, change: wire.BoardChange, json = change.valueJson): BoardChange {
  return {
    key: change.key,
    value: json === undefined ? undefined : read(json),
    version: Number(change.version),
    revision: Number(change.revision),
    deleted: json === undefined,
    author: change.author,
    taskId: change.taskId || undefined,
    traceId: change.traceId || undefined,
    changedAt: dateOf(change.changedAtMs),
  };
}

/** With a token, a handler has its task's board only as that attempt. */
function asReader({ connection }: Target): RequestOptions {
  return connection.credentials.token ? { principal: connection.reader() } : {};
}

function checkKey(key: string): void {
  name("the board's key", key);
}

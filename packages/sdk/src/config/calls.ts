import { ReachError } from "@agent-reach/protocol";
import {
  type Change,
  ChangeAction,
  ConfigService,
  type Outcome,
  type Problem,
  type Refusal,
} from "@agent-reach/protocol/config";
import { v7 } from "uuid";
import type { Connection } from "../connection/connection.ts";
import { checkOptions, flag, integer, isRecord, listOf, rule } from "../values/options.ts";
import { dateOf } from "../values/time.ts";
import type {
  ApplyOptions,
  Config,
  ConfigChange,
  ConfigFile,
  ConfigOutcome,
  ConfigProblem,
  ConfigVersion,
  HistoryOptions,
  RollbackOptions,
} from "./config.ts";

const maxVersion = 2 ** 32 - 1;
const versionRule = integer(0, maxVersion);
const fileRule = rule(
  "{ name, text }, both strings",
  (file) => isRecord(file) && typeof file.name === "string" && typeof file.text === "string",
);

export async function apply(
  connection: Connection,
  files: readonly ConfigFile[],
  options: ApplyOptions,
): Promise<ConfigOutcome> {
  listOf(fileRule)("the files of config.apply", files);
  checkOptions("config.apply", options, { dryRun: flag, prune: flag });
  const { dryRun, prune } = options;
  const request = { requestId: v7(), files: files.map(({ name, text }) => ({ name, text })), dryRun, prune };
  const { result } = await connection.unary(ConfigService.method.applyConfig, request, {
    principal: connection.author({}),
  });
  if (result.case === "refusal") throw errorOf(result.value);
  return outcomeOf(result.value as Outcome);
}

export async function rollback(connection: Connection, options: RollbackOptions): Promise<ConfigOutcome> {
  checkOptions("config.rollback", options, { version: versionRule, dryRun: flag });
  const request = { requestId: v7(), version: options.version, dryRun: options.dryRun };
  const { outcome } = await connection.unary(ConfigService.method.rollbackConfig, request, {
    principal: connection.author({}),
  });
  return outcomeOf(outcome as Outcome);
}

export async function get(
  connection: Connection,
  options: { version?: number | undefined },
): ReturnType<Config["get"]> {
  checkOptions("config.get", options, { version: versionRule });
  const { version, documents } = await connection.unary(ConfigService.method.getConfig, { version: options.version });
  return { version, documents: documents.map(({ kind, name, yaml, file }) => ({ kind, name, yaml, file })) };
}

export async function history(connection: Connection, options: HistoryOptions): Promise<ConfigVersion[]> {
  checkOptions("config.history", options, { limit: integer(1, maxVersion), before: integer(1, maxVersion) });
  const { limit = 20 } = options;
  const found: ConfigVersion[] = [];
  for (let before = options.before; found.length < limit && before !== 1; before = found.at(-1)?.version) {
    const request = { beforeVersion: before, limit: limit - found.length };
    const { versions } = await connection.unary(ConfigService.method.listConfigVersions, request);
    if (versions.length === 0) break;
    for (const { version, createdAtMs, author, restoredVersion, changes } of versions) {
      found.push({ version, createdAt: dateOf(createdAtMs), author, restoredVersion, changes: changes.map(summaryOf) });
    }
  }
  return found;
}

function summaryOf({ kind, name, action }: Change): Omit<ConfigChange, "before" | "after"> {
  return {
    kind,
    name,
    action: action === ChangeAction.ADDED ? "added" : action === ChangeAction.REMOVED ? "removed" : "changed",
  };
}

const problemOf = ({ file, line, column, message }: Problem): ConfigProblem => ({ file, line, column, message });

function outcomeOf({ version, changes, warnings }: Outcome): ConfigOutcome {
  return {
    version,
    changes: changes.map((change) => ({
      ...summaryOf(change),
      before: change.beforeYaml || undefined,
      after: change.afterYaml || undefined,
    })),
    warnings: warnings.map(problemOf),
  };
}

function errorOf({ problems, omitted }: Refusal): ReachError {
  const count = problems.length + omitted;
  const lines = [
    `nothing was applied, because of ${count} mistake${count > 1 ? "s" : ""}:`,
    ...problems.map(({ file, line, column, message }) => `${file}:${line}:${column}: ${message}`),
    ...(omitted > 0 ? [`and ${omitted} more`] : []),
  ];
  return new ReachError("INVALID_ARGUMENT", lines.join("\n"), { details: { problems: problems.map(problemOf) } });
}

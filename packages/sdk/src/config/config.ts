import type { Connection } from "../connection/connection.ts";
import { apply, get, history, rollback } from "./calls.ts";

export interface ConfigFile {
  /** What messages call it. The mesh never opens it. */
  name: string;
  /** YAML or JSON, with any number of documents. */
  text: string;
}

export interface ConfigDocument {
  /** A newer mesh may have other kinds. */
  kind: "Policy" | "Limit" | (string & {});
  /** A Policy's is its capability. */
  name: string;
  /** In one spelling and order, with no comments. Applying it changes nothing. */
  yaml: string;
  /** The file that last changed it. */
  file: string;
}

export interface ConfigChange extends Pick<ConfigDocument, "kind" | "name"> {
  action: "added" | "changed" | "removed";
  /** The document's YAML, unless it is added. */
  before?: string | undefined;
  /** The document's YAML, unless it is removed. */
  after?: string | undefined;
}

export interface ConfigProblem {
  file: string;
  /** From 1, as is `column`. */
  line: number;
  column: number;
  message: string;
}

export interface ConfigOutcome {
  /** The version that was made, or else the latest. */
  version: number;
  /** With none, no version was made. On a dry run, those that would be made. */
  changes: ConfigChange[];
  /** What is allowed but may be a mistake, such as a Policy for a capability that no agent has registered. */
  warnings: ConfigProblem[];
}

export interface ConfigVersion {
  version: number;
  createdAt: Date;
  /** The `identity` of whoever made it. */
  author: string;
  /** For a rollback, the version whose documents it took. */
  restoredVersion?: number | undefined;
  changes: Omit<ConfigChange, "before" | "after">[];
}

export interface ApplyOptions {
  /** Checks and compares, and stores nothing. */
  dryRun?: boolean | undefined;
  /** Also removes every document that the files lack. */
  prune?: boolean | undefined;
}

export interface RollbackOptions {
  /** By default, the one before the latest. */
  version?: number | undefined;
  dryRun?: boolean | undefined;
}

export interface HistoryOptions {
  /** 20 by default. */
  limit?: number | undefined;
  /** Only versions below this one. */
  before?: number | undefined;
}

/**
 * The namespace's policies and limits. Each change makes a version; version 0 is empty. When a change resolves, it is
 * in force on the router that took it, and it reaches the others within seconds.
 */
export interface Config {
  /**
   * Adds the files' documents, each in place of any of its kind and name: all of them, or none. Mistakes fail it with
   * `INVALID_ARGUMENT`, whose `details.problems` lists them, each a `ConfigProblem`.
   */
  apply(files: readonly ConfigFile[], options?: ApplyOptions): Promise<ConfigOutcome>;
  /** The documents of the latest version, or of an earlier one, by kind and name. */
  get(options?: { version?: number | undefined }): Promise<{ version: number; documents: ConfigDocument[] }>;
  /** Newest first. */
  history(options?: HistoryOptions): Promise<ConfigVersion[]>;
  /** Makes a new version with the documents of an earlier one. */
  rollback(options?: RollbackOptions): Promise<ConfigOutcome>;
}

export interface Configuration {
  readonly config: Config;
}

export function configuration(connection: Connection): Configuration {
  return {
    config: {
      apply: (files, options = {}) => apply(connection, files, options),
      get: (options = {}) => get(connection, options),
      history: (options = {}) => history(connection, options),
      rollback: (options = {}) => rollback(connection, options),
    },
  };
}

import { checkPattern, quote, ReachError } from "@agent-reach/protocol";
import type { Identity, Question } from "@agent-reach/sdk";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { ServerContext } from "@modelcontextprotocol/server";

/** Which capabilities a client is offered, and how. */
export interface Selection {
  /** "list" has a tool for each capability; "find" has one tool to find them and one to call them. */
  mode: "list" | "find";
  only: string[] | undefined;
  except: string[];
}

/** One client's use of the mesh: a request over HTTP, or a process's whole life on stdio. */
export interface Visit {
  mesh: VerbatimMesh;
  who: Identity;
  selection: Selection;
  /** What the client may be told of anything that was thrown. */
  disclose(error: unknown): ReachError;
  /** Aborts when this replica stops, and the client should go on at another. */
  stopping?: AbortSignal | undefined;
  /** Set for a client of the 2025 revisions. */
  session?: Session | undefined;
}

/** A 2025 client says what it can do only once, and is asked questions in requests of the server's own. */
export interface Session {
  takesForms(): boolean;
  /** Puts the question to the client. Its reply reaches the mesh by itself. `signal` aborts once the call is over. */
  ask(taskId: string, question: Question, context: ServerContext, signal: AbortSignal): void;
  /** What a cancellation that comes to another replica finds the call's task by. */
  labelsOf?(context: ServerContext): Record<string, string>;
}

/** From flags or from a URL's query. */
export function selectionOf(given: {
  mode?: string | undefined;
  only?: string[] | undefined;
  except?: string[] | undefined;
}): Selection {
  const { mode = "list", only, except = [] } = given;
  if (mode !== "list" && mode !== "find") {
    throw new ReachError("INVALID_ARGUMENT", `the mode is ${quote(mode)}; give "list" or "find"`);
  }
  for (const pattern of [...(only ?? []), ...except]) checkPattern("the pattern", pattern);
  return { mode, only, except };
}

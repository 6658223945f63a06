import type { Action } from "@agent-reach/config/actions";
import type { Task } from "@agent-reach/sdk";
import type { JsonText, VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { HttpTarget } from "../http/index.ts";
import type { Pipeline } from "../middleware/pipeline.ts";
import { Journal } from "./journal.ts";
import { seekRecourse, Unconfirmed } from "./recourse.ts";
import { Round } from "./round.ts";

export interface ConfirmationParts {
  action: Action;
  target: HttpTarget;
  pipeline: Pipeline;
  namespace: string;
  mesh: VerbatimMesh;
  gatewayUrl: string | undefined;
}

/**
 * The task's output, or undefined if it has nothing to confirm. A task that has begun to wait goes on waiting even if
 * `confirm` has since left its action: to send its request again could do the work twice.
 */
export async function confirmed(parts: ConfirmationParts, input: JsonText, task: Task): Promise<JsonText | undefined> {
  const journal = await Journal.of(task);
  const spec = journal.spec ?? parts.action.confirm;
  if (!spec) return undefined;
  try {
    return await parts.pipeline.run(input, task, (...sent) => new Round(parts, spec, journal, ...sent).play());
  } catch (error) {
    if (!(error instanceof Unconfirmed)) throw error;
    // Outside the middleware, which is written for the target's replies.
    return seekRecourse(error, spec, journal, input, task);
  }
}

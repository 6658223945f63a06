import { checkedPlanRequest, messageOf, type PlanProgress, shortened } from "@agent-reach/protocol";
import type { Home } from "@agent-reach/resident";
import { PermanentError, type Task } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { keys } from "../run/keys.ts";
import { runWorkflow } from "../run/run.ts";
import type { Accepted } from "./checks/plan.ts";
import { planFailure } from "./failures.ts";
import type { Planner } from "./planner.ts";
import { recorded } from "./recorded.ts";
import { readModelSettings } from "./settings.ts";

const maxSummaryBytes = 1024;

const howToSet =
  "where the orchestrator runs, set REACH_PLANNER_URL to an OpenAI-compatible endpoint, such as " +
  "http://127.0.0.1:8080/v1, and REACH_PLANNER_MODEL to a model's name; REACH_PLANNER_API_KEY takes its key";

/** Runs the tasks of `reach.do`. Only one that has no plan yet needs the model, so any replica can finish a run. */
export function doHandler({ mesh }: Home, env: NodeJS.ProcessEnv): (input: JsonText, task: Task) => Promise<JsonText> {
  let planner: Planner | undefined;
  async function plan(text: string, task: Task): Promise<Accepted> {
    const settings = failingAs("NO_MODEL", () => readModelSettings(env));
    if (!settings) throw planFailure("NO_MODEL", `no model is set for the planner: ${howToSet}`);
    // It loads the readers of YAML and of schemas, which workflows do without.
    const { Planner } = await import("./planner.ts");
    planner ??= new Planner(mesh, settings);
    return planner.plan(text, task);
  }

  return async (input, task) => {
    // The router does not open an input that travels by reference.
    const { text, dryRun } = failingAs("INVALID_INPUT", () => checkedPlanRequest(JSON.parse(input.text)));
    const accepted = await recorded(task, keys.plan, () => plan(text, task));
    if (dryRun) return new JsonText(JSON.stringify(accepted.plan));
    task.progress({ plan: accepted.plan } satisfies PlanProgress);
    const goalId = await recorded(task, keys.goal, async () => {
      const content = { request: text, plan: accepted.plan };
      return (await mesh.context.write({ type: "task_goal", summary: summaryOf(text), content })).id;
    });
    return runWorkflow(async () => accepted.workflow, new JsonText("null"), task, mesh, goalId);
  };
}

const summaryOf = (text: string): string => shortened(text.replace(/[\0\p{Cs}]/gu, " "), maxSummaryBytes);

function failingAs<Result>(code: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw new PermanentError(messageOf(error), { code });
  }
}

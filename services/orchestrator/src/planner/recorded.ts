import type { Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";

/** A step whose result is plain data, which a verbatim mesh would give as text. */
export async function recorded<Result>(task: Task, key: string, work: () => Promise<Result>): Promise<Result> {
  return JSON.parse(((await task.step(key, work)) as JsonText).text);
}

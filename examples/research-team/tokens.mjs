// What a finished run of the team cost in tokens, beside what it would have with no hub. JSON is counted as sent.
//
// Both count each call's input and output, and the content of each entry once, as its author writes it.
// `byReference` adds what each call was given or fetched: the content of its `task.context`, whether it looked or not,
// the entries that it read, and its assembled prompt.
// `pasted` adds instead, for each call, the history: the goal, and every entry of the calls that had ended before it
// began. Calls that run side by side are not given each other's entries, and no entry is given a heading.
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

const tokensOf = (value) => countTokens(JSON.stringify(value ?? null), { disallowedSpecial: new Set() });
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** `taskId` is that of a task from `commission`, which has succeeded. Gives `{ calls, byReference, pasted }`. */
export async function measureTokens(mesh, taskId) {
  const { output: reportId } = await mesh.task(taskId).get();
  const entries = await mesh.context.chain(reportId);
  const sizes = new Map(entries.map(({ id, content }) => [id, tokensOf(content)]));
  const { tasks } = await mesh.tasks({ rootId: taskId, limit: 1000 });
  const ends = new Map(tasks.map(({ id, endedAt }) => [id, endedAt]));

  const written = sum([...sizes.values()]);
  const totals = { calls: tasks.length, byReference: written, pasted: written };
  for (const { id } of tasks) {
    const { input, output, contextId, createdAt } = await mesh.task(id).get();
    const message = tokensOf(input) + tokensOf(output);
    const history = entries.filter(({ taskId }) => !taskId || (taskId !== id && ends.get(taskId) <= createdAt));
    totals.byReference += message + sizes.get(contextId) + (await tokensRead(mesh.task(id), sizes));
    totals.pasted += message + sum(history.map((entry) => sizes.get(entry.id)));
  }
  return totals;
}

/** Members tell what they read through `task.progress`. */
async function tokensRead(task, sizes) {
  let tokens = 0;
  for await (const { type, data } of task.watch()) {
    if (type === "gap") throw new Error(`the events of the task ${task.id} are gone; measure a run soon after it ends`);
    if (type !== "progress") continue;
    const { entriesRead = [], promptTokens = 0 } = data;
    tokens += promptTokens + sum(entriesRead.map((id) => sizes.get(id)));
  }
  return tokens;
}

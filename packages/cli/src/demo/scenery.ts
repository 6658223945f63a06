// Work for the console to show: a workflow, a question, a dead letter, a blackboard, and a trickle of calls.
import { pause } from "@agent-reach/protocol";
import { type Mesh, PermanentError, type Task } from "@agent-reach/sdk";
import { countWords, input, objectOf, type Passage, serveDemoAgent } from "./agents.ts";

const workflow = `
kind: Workflow
name: demo.review
description: Sums a text up, scores each sentence and prints it, after asking a person if you wish
input:
  type: object
  required: [text]
  properties:
    text: { type: string, maxLength: 5000 }
    ask: { type: boolean, description: Ask a person before it is printed }
examples: [{ text: "Agents find each other by capability. Work is never lost." }]
steps:
  digest: { call: demo.digest, input: { text: "\${{ input.text }}" } }
  split: { call: demo.split, input: { text: "\${{ input.text }}" } }
  score: { call: demo.score, forEach: "\${{ steps.split.output }}", input: { text: "\${{ item }}" } }
  confirm:
    if: \${{ has(input.ask) && input.ask }}
    needs: [digest, score]
    ask: The review is ready. How many copies shall be printed?
    schema: { type: object, required: [copies], properties: { copies: { type: integer, minimum: 1, maximum: 10 } } }
  print:
    call: demo.print
    context: \${{ steps.digest.output.entry }}
    input:
      text: \${{ input.text }}
      copies: "\${{ steps.confirm.output == null ? 1 : steps.confirm.output.value.copies }}"
output: { scores: "\${{ steps.score.output }}", printed: "\${{ steps.print.output }}" }
`;

const texts = [
  "Agents find each other by capability. Work is never lost. A trace shows who did what, and what it cost.",
  "The roof faces south. It has room for twelve panels, which would cover about half of what the house uses.",
  "Order 123 arrived late. The customer asks for a refund. The parcel was scanned twice. Nobody knows why.",
];
const callEveryMs = 2000;
/** A demo that is left running must not fill its data folder. */
const trickleMs = 15 * 60_000;
const msForWord = 25;
const costOfWord = 0.0001;
const flakiness = 0.1;

/** Stands in for a model: it takes its time, reports words as tokens, and now and then needs a second attempt. */
async function score(passage: Passage, task: Task): Promise<{ ease: number }> {
  const { words } = countWords(passage);
  await pause(words * msForWord, task.signal);
  task.usage({ inputTokens: words, outputTokens: 1, cost: words * costOfWord });
  if (task.attempt === 1 && Math.random() < flakiness)
    throw new Error("the critic lost its place, as it does on purpose");
  return { ease: Math.max(0, 100 - 4 * words) };
}

async function print(
  mesh: Mesh,
  job: Passage & { copies?: number; jam?: boolean },
  task: Task,
): Promise<{ copies: number }> {
  const { text, copies = 1, jam } = job;
  // A replay keeps the request id of the task that it runs again.
  if (jam && task.requestId === task.id)
    throw new PermanentError("the demo's printer has jammed; replay this task, and it prints");
  const sources = task.context ? (await mesh.context.chain(task.context.id)).length : 0;
  await mesh.context.write({
    type: "artifact",
    content: { text, copies, sources },
    summary: `printed, copies: ${copies}`,
  });
  await mesh.board("demo").set("last-printed", { text, copies });
  return { copies };
}

/** One of that name may be the user's own, or have their edits. */
async function declareWorkflow(mesh: Mesh): Promise<void> {
  const { documents } = await mesh.config.get();
  if (documents.some(({ kind, name }) => kind === "Workflow" && name === "demo.review")) return;
  await mesh.config.apply([{ name: "demo", text: workflow }]);
}

/** It runs until `signal` aborts. Without `mayConfigure` there is no workflow, and so no question. */
export async function playScenery(mesh: Mesh, mayConfigure: boolean, signal: AbortSignal): Promise<void> {
  const job = { ...input, properties: { ...input.properties, copies: { type: "integer" }, jam: { type: "boolean" } } };
  await serveDemoAgent(mesh, "demo-critic", {
    "demo.score": {
      description: "Scores how easy a sentence is to read",
      input,
      output: objectOf({ ease: "integer" }),
      handler: score,
    },
  });
  await serveDemoAgent(mesh, "demo-printer", {
    "demo.print": {
      description: "Puts a text on the demo's blackboard, unless it is told to jam",
      input: job,
      handler: (given: Passage, task: Task) => print(mesh, given, task),
    },
  });
  if (mayConfigure) await declareWorkflow(mesh);
  // An earlier start may have left them.
  if ((await mesh.deadLetters.list({ capability: "demo.print" })).letters.length === 0) {
    await mesh.submit("demo.print", { text: texts[1], jam: true });
  }
  if (mayConfigure && (await mesh.questions({ capability: "demo.review" })).questions.length === 0) {
    await mesh.submit("demo.review", { text: texts[0], ask: true });
  }
  // One at a time, so that none pile up behind a pause, and stopping cancels what is left. The console shows a failure.
  for (let call = 0; call < trickleMs / callEveryMs && !signal.aborted; call++) {
    const text = texts[call % texts.length];
    const calling = mesh.call(mayConfigure ? "demo.review" : "demo.digest", { text }, { signal });
    await Promise.allSettled([calling, pause(callEveryMs, signal)]);
  }
}

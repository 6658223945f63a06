// A handler's question goes to a client that shows forms and may answer it. For any other, the task is still working.
import { hasReason, matchesAny, quote, ReachError } from "@agent-reach/protocol";
import type { Question, TaskInfo } from "@agent-reach/sdk";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequest,
  inputResponse,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { formFor } from "./form.ts";
import type { Visit } from "./visit.ts";

/** The rest follow once these are answered. */
const maxAtOnce = 20;

export function showsForms(capabilities: ClientCapabilities | undefined): boolean {
  const elicitation = capabilities?.elicitation;
  // One that names no mode has forms.
  return Boolean(elicitation && (elicitation.form || !elicitation.url));
}

/** To ask the routers with a token that may answer nothing would put a refusal in the audit log. */
export function mayAnswerAny({ who: { rights } }: Visit): boolean {
  return !rights || Boolean(rights.answer?.length);
}

export function canBeAsked(visit: Visit, { mcpReq }: ServerContext): boolean {
  const { session } = visit;
  const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
  const shows = session ? session.takesForms() : showsForms(envelope?.[CLIENT_CAPABILITIES_META_KEY]);
  return shows && mayAnswerAny(visit);
}

/**
 * The task's own and, if it is a root, those of the tasks below it, by a key that is the same at every replica.
 * With `surely`, it also looks while the task runs, as it may beside a question that was put earlier.
 */
export async function openQuestions(
  { mesh, who }: Visit,
  task: TaskInfo,
  surely: boolean,
): Promise<Map<string, Question>> {
  // A list of questions reads all that are open, so it is spared while the handler is at work.
  const waits = task.state === "suspended" || (task.state === "waiting" && task.attempts.length > 0);
  if (task.endedAt || !(waits || surely)) return new Map();
  const { identity, rights } = who;
  const filter = { kind: "question", traceId: task.traceId, approver: identity, limit: 1000 } as const;
  const found = (await mesh.questions(filter)).questions
    .filter(({ taskId, originId }) => taskId === task.id || originId === task.id)
    .filter(({ capability }) => !rights || matchesAny(rights.answer, capability));
  return new Map(found.slice(0, maxAtOnce).map((one) => [(one.taskId === task.id && one.key) || one.id, one]));
}

/** `refusal` is why the last answer did not count. */
export function requestFor({ text, schema }: Question, refusal?: ReachError): ElicitRequest {
  const message = refusal ? `${text}\n\n(Asked again, since ${problemIn(refusal)})` : text;
  return { method: "elicitation/create", params: { message, requestedSchema: formFor(schema).fields } };
}

/** Without the advice, which is for the command line. */
export function problemIn({ message }: ReachError): string {
  return message.replace(/; it is still open,.*$/s, "");
}

/**
 * Gives the mesh what the client replied. It gives "open" if that is no reply to a form, and the refusal of an answer
 * that does not fit. Nobody else expects to answer for a caller who declines, so that cancels the task.
 */
export async function passOn(
  { mesh }: Visit,
  taskId: string,
  question: Question,
  response: unknown,
): Promise<"closed" | "open" | ReachError> {
  const reply = inputResponse({ response }, "response");
  if (reply.kind !== "elicit") return "open";
  try {
    if (reply.action === "accept") await mesh.answer(question.id, formFor(question.schema).read(reply.content ?? {}));
    else await mesh.task(taskId).cancel(`the user did not answer ${quote(question.text)}`);
  } catch (error) {
    if (error instanceof ReachError && ["INVALID_INPUT", "TOO_LARGE"].includes(error.reason)) return error;
    if (!hasReason(error, "VERSION_CONFLICT")) throw error;
  }
  return "closed";
}

/** For a 2025 client, whose reply comes by itself, perhaps late, and to a replica that cannot ask again. */
export async function passOnOnce(visit: Visit, taskId: string, questionId: string, response: unknown): Promise<void> {
  const question = await visit.mesh.question(questionId).catch((error) => {
    if (!hasReason(error, "VERSION_CONFLICT")) throw error;
  });
  const outcome = question && (await passOn(visit, taskId, question, response));
  if (outcome instanceof ReachError) await visit.mesh.task(taskId).cancel(problemIn(outcome));
}

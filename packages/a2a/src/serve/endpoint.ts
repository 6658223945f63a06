// A2A's operations on one capability. The SDK's own request handler keeps tasks and their events in its process, where
// here the mesh has them, so only its transport is used.
import {
  type CancelTaskRequest,
  type GetTaskRequest,
  type Message,
  type SendMessageRequest,
  type StreamResponse,
  type SubscribeToTaskRequest,
  type Task,
  TaskState,
} from "@a2a-js/sdk";
import { TaskNotCancelableError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { includesJson } from "../parts.ts";
import { cardOf } from "./card.ts";
import { asItIs, type Delivered, deliver, noPush } from "./delivery.ts";
import { follow } from "./follow.ts";
import { listTasks } from "./listing.ts";
import { resultOf } from "./output.ts";
import { canceledBySender } from "./repeats.ts";
import { taskOf } from "./task-view.ts";
import type { Visit } from "./visit.ts";

const goesOn = ({ status: { state } }: Delivered): boolean =>
  state === TaskState.TASK_STATE_SUBMITTED || state === TaskState.TASK_STATE_WORKING;

/** The SDK's transport turns whatever is thrown into an error of its own, so `failed` is given each first. */
export function endpoint(visit: Visit, url: string, failed: (error: unknown) => never): A2ARequestHandler {
  async function show({ info, status }: Delivered, takesJson = true): Promise<Task> {
    if (status.state !== TaskState.TASK_STATE_COMPLETED) return taskOf(info, status);
    const output = await visit.mesh.task<JsonText>(info.id).result({ signal: visit.signal });
    return taskOf(info, status, await resultOf(output, takesJson));
  }

  const updates = (from: Delivered, sender: boolean, takesJson: boolean) =>
    follow(visit, { ...from, state: from.status.state, sender, takesJson });

  async function send(request: SendMessageRequest): Promise<Message | Task> {
    const { returnImmediately, acceptedOutputModes } = request.configuration ?? {};
    const takesJson = includesJson(acceptedOutputModes);
    const delivered = await deliver(visit, request);
    const waits = goesOn(delivered) && !returnImmediately;
    const task = await (waits ? endOf(updates(delivered, true, takesJson)) : show(delivered, takesJson));
    const reply = task.status?.state === TaskState.TASK_STATE_COMPLETED ? task.status.message : undefined;
    // Whoever has named a task is told of that task.
    return reply && task.artifacts.length === 0 && !request.message?.taskId ? reply : task;
  }

  async function* stream(request: SendMessageRequest): AsyncGenerator<StreamResponse, void> {
    const takesJson = includesJson(request.configuration?.acceptedOutputModes);
    const delivered = await deliver(visit, request);
    yield { payload: { $case: "task", value: await show(delivered, takesJson) } };
    if (goesOn(delivered)) yield* updates(delivered, true, takesJson);
  }

  async function* subscribe({ id }: SubscribeToTaskRequest): AsyncGenerator<StreamResponse, void> {
    const now = await asItIs(visit, await visit.task(id));
    if (now.info.endedAt)
      throw new UnsupportedOperationError(`task ${id} has ended as ${now.info.state}; get it instead`);
    yield { payload: { $case: "task", value: await show(now) } };
    yield* updates(now, false, true);
  }

  async function get({ id }: GetTaskRequest): Promise<Task> {
    return show(await asItIs(visit, await visit.task(id)));
  }

  async function cancel({ id }: CancelTaskRequest): Promise<Task> {
    const [{ caller }, { identity }] = await Promise.all([visit.task(id), visit.who()]);
    const state = await visit.mesh
      .task(id)
      .cancel(caller === identity ? canceledBySender : "an A2A client canceled it");
    if (state !== "canceled") throw new TaskNotCancelableError(`task ${id} has already ended as ${state}`);
    return get({ id, tenant: "" });
  }

  const told = <Value>(work: Promise<Value>): Promise<Value> => work.catch(failed);
  async function* toldOf(events: AsyncGenerator<StreamResponse, void>): AsyncGenerator<StreamResponse, void> {
    try {
      yield* events;
    } catch (error) {
      failed(error);
    }
  }

  const refusePush = (): never => failed(noPush());

  return {
    getAgentCard: () => told(cardOf(visit, url)),
    sendMessage: (request) => told(send(request)),
    sendMessageStream: (request) => toldOf(stream(request)),
    resubscribe: (request) => toldOf(subscribe(request)),
    getTask: (request) => told(get(request)),
    cancelTask: (request) => told(cancel(request)),
    listTasks: (request) => told(listTasks(visit, request)),
    getAuthenticatedExtendedAgentCard: () =>
      failed(new UnsupportedOperationError("there is no extended card; the ordinary one says everything")),
    createTaskPushNotificationConfig: refusePush,
    getTaskPushNotificationConfig: refusePush,
    listTaskPushNotificationConfigs: refusePush,
    deleteTaskPushNotificationConfig: refusePush,
  };
}

async function endOf(updates: AsyncGenerator<StreamResponse, Task>): Promise<Task> {
  for (;;) {
    const next = await updates.next();
    if (next.done) return next.value;
  }
}

import {
  type FailureData,
  frameBytes,
  fromFailure,
  maxErrorBytes,
  type Principal,
  ReachError,
  shortened,
  toFailure,
  unpackPayload,
} from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import type { TaskSpec } from "@agent-reach/protocol/task";
import { type Route, route } from "@agent-reach/service-kit";
import { v7 as uuid } from "uuid";
import { demandRead, demandSteer } from "../access/task-rights.ts";
import { waitsOf } from "../diagnosis/waiting-for.ts";
import { listTasks } from "../history/listing.ts";
import { Watch } from "../progress/watch.ts";
import { budgetsOf, budgetsOpenedBy } from "../rules/budgets/status.ts";
import type { Space } from "../space.ts";
import type { Spaces } from "../spaces.ts";
import { failure } from "../task/failures.ts";
import { outcomeMessage, stateCodes, taskMessage } from "../task/message.ts";
import { isFinal, type Task } from "../task/record.ts";
import { Exchange } from "./exchange.ts";
import { Pacer } from "./pacer.ts";
import { haltingOnOutage, inDependencyOrder } from "./plan.ts";

export function callerRoute(spaces: Spaces): Route {
  return route(RouterService, {
    async call({ task: given }, { principal, signal }) {
      if (!given) throw new ReachError("INVALID_ARGUMENT", "the request has no `task`; give it one with a capability");
      const space = spaces.of(principal);
      const spec = withId(given);
      const { id, duplicate, record } = await space.submitter.submit(spec, principal).catch((refusal) => {
        space.counter.refused(spec.capability, principal.identity, toFailure(refusal).reason);
        throw refusal;
      });
      const { output, error } = await space.waiters
        .outcome(id, { principal, needsAgent: !duplicate }, signal, record)
        .catch(async (gaveUp) => {
          if (!given.id && !given.idempotencyKey && !duplicate)
            await cancel(space, principal, id, "its caller went away");
          throw gaveUp;
        });
      if (error) throw fromFailure(error);
      return { taskId: id, output: unpackPayload(output ?? "null"), duplicate };
    },

    async submit({ tasks }, { principal }) {
      const { submitter, counter, committer } = spaces.of(principal);
      submitter.checkBatchSize(tasks.length);
      // However many are refused, the response must fit in a message.
      const messageBytes = Math.floor((2 * frameBytes) / tasks.length);
      const brief = (error: FailureData): FailureData => ({
        ...error,
        message: shortened(error.message, messageBytes),
      });
      const specs = tasks.map(withId);
      const submit = inDependencyOrder(
        specs,
        haltingOnOutage((spec) => submitter.submit(spec, principal)),
      );
      const results = await new Pacer(committer).each(specs, (spec) =>
        submit(spec).then(
          ({ id, duplicate }) => ({ taskId: id, duplicate }),
          (refusal) => {
            const error = toFailure(refusal);
            counter.refused(spec.capability, principal.identity, error.reason);
            return { taskId: spec.id, error: brief(error) };
          },
        ),
      );
      return { results };
    },

    exchange(stream, call) {
      const space = spaces.keptFor(call);
      new Exchange(space.scope, space, stream, call);
    },

    async getTask({ id }, { principal }) {
      const space = spaces.of(principal);
      const { task, output } = await space.lookup.find(id, { input: true, output: true });
      demandRead(principal, task);
      const [[waitingFor], budgets] = await Promise.all([waitsOf(space, [task]), budgetsOf(space.reader, task.record)]);
      return { task: Object.assign(taskMessage(task, output, waitingFor), { budgets }) };
    },

    async listTasks(request, { principal }) {
      const space = spaces.of(principal);
      const { tasks, next } = await listTasks(space.scope, space.reader, request, principal);
      const [waits, budgets] = await Promise.all([
        waitsOf(space, tasks),
        request.filter?.traceId ? budgetsOpenedBy(space.reader, tasks) : [],
      ]);
      const messages = tasks.map((task, at) =>
        Object.assign(taskMessage(task, undefined, waits[at]), { budgets: budgets[at] }),
      );
      return { tasks: messages, nextPageToken: next };
    },

    async waitTask({ id }, { principal, signal }) {
      const { lookup, waiters } = spaces.of(principal);
      // A wait would outlast an outage; this call says so instead.
      demandRead(principal, (await lookup.find(id)).task);
      const outcome = await waiters.outcome(id, { principal, needsAgent: false }, signal);
      if (!outcome.state && outcome.error) throw fromFailure(outcome.error);
      return { outcome: outcomeMessage(outcome) };
    },

    watchTask(request, { principal, signal }) {
      const space = spaces.of(principal);
      return new Watch(space.scope, space, request, principal).responses(signal);
    },

    async cancelTask({ id, reason }, { principal }) {
      const why = `it was canceled by ${JSON.stringify(principal.identity)}${reason && `: ${shortened(reason, maxErrorBytes)}`}`;
      const { record } = await cancel(spaces.of(principal), principal, id, why);
      return { state: stateCodes[record.state] };
    },
  });
}

function withId(spec: TaskSpec): TaskSpec {
  return spec.id ? spec : { ...spec, id: uuid() };
}

async function cancel({ ledger, lookup }: Space, principal: Principal, id: string, why: string): Promise<Task> {
  for (;;) {
    const { task: found } = await lookup.find(id);
    demandSteer(principal, found);
    if (isFinal(found.record.state)) return found;
    const error = failure("CANCELED", why, false);
    const { task } = await ledger.apply(id, { type: "terminated", state: "canceled", error }, found);
    // Otherwise it has ended and moved to history meanwhile.
    if (task) return task;
  }
}

// What routers tell their clients, against what the store holds at the moment that they say it.
import { jsonOf } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { RouterService } from "@agent-reach/protocol/router";
import { TaskState } from "@agent-reach/protocol/task";
import type { TaskEvent } from "agent-reach";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import { isFinal } from "./witness.ts";

const nameOf = (state: TaskState): string => TaskState[state].toLowerCase();

export function committedFirst({ world, witness, network }: Scene): void {
  const must = rule(world, "committed before announced");
  const mustBeStored = (id: string) => must(witness.tasks.has(id), `${id} was acknowledged, and is not stored`);
  const mustHaveEnded = (id: string, state: TaskState) => {
    const stored = witness.tasks.get(id)?.record.state;
    must(stored === nameOf(state), `${id} was announced as ${nameOf(state)}, and is ${stored}`);
  };
  const mustBeTrue = ({ taskId, state, output, error }) => {
    mustHaveEnded(taskId, state);
    const task = witness.tasks.get(taskId);
    must((output && jsonOf(output)) === task?.output, `${taskId} was announced with another output`);
    must(error?.reason === task?.record.error?.reason, `${taskId} was announced with another error`);
  };

  const { exchange, submit, cancelTask, getTask, watchTask } = RouterService.method;
  network.tap(exchange, {
    response({ stored, duplicates, outcomes, watched }, call) {
      for (const ref of stored) mustBeStored(witness.submitted(call, ref).id);
      for (const { taskId } of duplicates) mustBeStored(taskId);
      for (const outcome of outcomes) mustBeTrue(outcome);
      for (const { outcome } of watched.flatMap(({ events }) => events)) if (outcome) mustBeTrue(outcome);
    },
  });
  network.tap(submit, {
    response({ results }) {
      for (const { taskId, error } of results) if (!error) mustBeStored(taskId);
    },
  });
  network.tap(cancelTask, { response: ({ state }, call) => mustHaveEnded(call.request.id, state) });
  network.tap(getTask, {
    response({ task }) {
      if (isFinal({ state: nameOf(task.state) })) mustBeTrue({ ...task, taskId: task.id });
    },
  });
  network.tap(watchTask, {
    response({ events }) {
      for (const { outcome } of events) if (outcome) mustBeTrue(outcome);
    },
  });
  const assigned = new Set<string>();
  network.tap(AgentService.method.attach, {
    response({ assignments, settled }) {
      for (const { taskId, fence, input } of assignments) {
        const task = witness.claims.get(fence)?.task;
        must(task?.id === taskId && task.input === jsonOf(input), `${taskId} was assigned under ${fence}, unclaimed`);
        must(!assigned.has(fence), `${taskId} was assigned twice under ${fence}`);
        assigned.add(fence);
      }
      for (const fence of settled) {
        const claim = witness.claims.get(fence);
        must(claim?.endedAt !== undefined, `the result of ${claim?.task.id} under ${fence} is settled, and not stored`);
      }
    },
  });
}

export function explainedAnswers({ world, network }: Scene): void {
  const must = rule(world, "every wait has a reason");
  network.tap(RouterService.method.getTask, {
    response({ task: { id, state, waitingFor } }) {
      if (isFinal({ state: nameOf(state) })) return;
      must(waitingFor?.reason && waitingFor.message, `${id} is ${nameOf(state)}, and does not say what it waits for`);
    },
  });
}

export function wholeWatches({ world, witness }: Scene): void {
  const must = rule(world, "a watch runs in order to the final state");
  witness.on("watched", (id: string, events: TaskEvent[]) => {
    const inOrder = events.every(({ seq }, index) => index === 0 || seq > events[index - 1].seq);
    must(inOrder, `${id} was watched with the numbers ${events.map(({ seq }) => seq)}`);
    const last = events.at(-1)?.data.state;
    must(last === witness.tasks.get(id).record.state && isFinal({ state: last }), `a watch of ${id} ended at ${last}`);
  });
}

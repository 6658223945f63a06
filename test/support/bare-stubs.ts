// The protocol with none of the SDK's checks or manners, for tests that must say exactly what is sent.
import { randomUUID } from "node:crypto";
import { Channel, type ReachError, toPayload } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { RouterService } from "@agent-reach/protocol/router";
import { onTestFinished, vi } from "vitest";

export const taskSpec = (capability: string, json = "null", rest = {}) => ({
  id: randomUUID(),
  capability,
  input: toPayload(json),
  ...rest,
});

export const cardOf = (name: string, capability: string, rest = {}) => ({
  name,
  capabilities: [{ name: capability }],
  ...rest,
});

/** A connection that closes when the test ends. */
export function bareClient(url: string, who: { namespace: string; identity?: string; attempt?: object }) {
  const principal = { identity: "bare", ...who };
  const channel = new Channel("the router", url);
  onTestFinished(() => channel.close());
  const unary = (method, request) => channel.unary(method, request, { principal });

  return {
    unary,
    call: (task) => unary(RouterService.method.call, { task }),
    submit: async (...tasks) => (await unary(RouterService.method.submit, { tasks })).results,

    /** Rejects if the router ends the stream in place of a welcome, as does `attach`. */
    async exchange(hello = {}) {
      const stream = await openStream(channel, RouterService.method.exchange, principal, { hello });
      let refs = 0;
      return {
        ...stream,
        /** Sends one frame, and gives for each task what Submit would. */
        submit(...tasks) {
          const submissions = tasks.map((task) => ({ ref: ++refs, task }));
          stream.send({ submissions });
          const answerTo = ({ ref, task }) =>
            stream.until(() =>
              stream.all("stored").includes(ref)
                ? { taskId: task.id }
                : stream.all("refusals").find((refusal) => refusal.ref === ref),
            );
          return Promise.all(submissions.map(answerTo));
        },
      };
    },

    async attach(card, { id = randomUUID(), attempts = [], hello = {} } = {}) {
      const first = { hello, instance: { id, card, attempts } };
      const stream = await openStream(channel, AgentService.method.attach, principal, first);
      const assignmentOf = (taskId: string, attempt = 1) =>
        stream.until(() =>
          stream.all("assignments").find((each) => each.taskId === taskId && each.attempt === attempt),
        );
      const answer = ({ fence }, json: string) =>
        stream.send({ results: [{ fence, result: { case: "output", value: toPayload(json) } }] });
      return {
        ...stream,
        id,
        assignmentOf,
        answer,
        async accept(taskId: string, attempt = 1) {
          const assignment = await assignmentOf(taskId, attempt);
          stream.send({ accepts: [assignment.fence] });
          return assignment;
        },
        abortOf: ({ fence }) => stream.until(() => stream.all("aborts").find((abort) => abort.fence === fence)),
      };
    },
  };
}

async function openStream(channel: Channel, method, principal, firstFrame) {
  const call = channel.duplex(method, principal);
  onTestFinished(() => call.cancel());
  const frames = [];
  let failure: ReachError | undefined;
  let answering = true;
  call.on("error", (status) => {
    failure = channel.errorOf(status);
  });
  call.on("data", (frame) => {
    frames.push(frame);
    if (frame.heartbeat && answering) call.write({ heartbeat: true });
  });
  call.write(firstFrame);

  const stream = {
    send: (frame) => void call.write(frame),
    /** What that field of every frame so far has held. */
    all: (field: string) => frames.flatMap((frame) => frame[field] ?? []),
    /** Waits for `find` to give something, and rejects with the stream's error if that ends first. */
    until: (find: () => unknown) =>
      vi.waitUntil(() => find() ?? (failure && Promise.reject(failure)), { timeout: 30_000, interval: 5 }),
    answerHeartbeats(yes: boolean) {
      answering = yes;
      if (yes) call.write({ heartbeat: true });
    },
  };
  await stream.until(() => stream.all("welcome")[0]);
  return stream;
}

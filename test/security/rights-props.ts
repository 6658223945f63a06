// What the suites of rights share.
import { Channel } from "@agent-reach/protocol";
import { HistoryService } from "@agent-reach/protocol/history";
import { expect, type TestContext } from "vitest";
import type { Scene } from "./scene.ts";

export const denied = (asked: Promise<unknown>, message = /./) =>
  expect(asked).rejects.toMatchObject({ reason: "PERMISSION_DENIED", message: expect.stringMatching(message) });

export const idsOf = (items: { id: string }[]) => items.map(({ id }) => id).sort();

export function untilInHistory({ mesh }: Scene, context: TestContext, namespace: string, count: number) {
  const options = { principal: { namespace, identity: "test" } };
  const archived = async () => (await mesh.hub.unary(HistoryService.method.searchTasks, { filter: {} }, options)).tasks;
  return context.expect.poll(archived).toHaveLength(count);
}

/** A handler that runs until the test lets it end. */
export function held() {
  let begin: (task) => void;
  let finish: (output: unknown) => void;
  const started = new Promise((resolve) => (begin = resolve));
  const finished = new Promise((resolve) => (finish = resolve));
  const handler = (_input, task) => {
    begin(task);
    return finished;
  };
  return { handler, started, finish };
}

/** The protocol itself with a token, for what the SDK would never send. */
export function bare(
  { mesh }: Scene,
  { onTestFinished }: Pick<TestContext, "onTestFinished">,
  token: string,
  namespace = "",
) {
  const channel = new Channel("the router", mesh.urls[0], { token: () => token });
  onTestFinished(() => channel.close());
  const self = { namespace, identity: "bare" };
  return {
    unary: (method, request, attempt?) => channel.unary(method, request, { principal: { ...self, attempt } }),
    open(method, first) {
      const call = channel.duplex(method, self);
      onTestFinished(() => call.cancel());
      const frames = [];
      const waits: (() => void)[] = [];
      const ended = new Promise((_, reject) => call.on("error", (status) => reject(channel.errorOf(status))));
      ended.catch(() => {});
      call.on("data", (frame) => {
        frames.push(frame);
        for (const look of waits) look();
      });
      call.write(first);
      /** The first frame that `fits`, or the stream's error. */
      const until = (fits) =>
        Promise.race([
          ended,
          new Promise((resolve) => {
            const look = () => frames.some(fits) && resolve(frames.find(fits));
            waits.push(look);
            look();
          }),
        ]);
      return { send: (frame) => call.write(frame), until, ended, welcomed: () => until(({ welcome }) => welcome) };
    },
  };
}

// The TypeScript SDK, for tests that compare Python's with it. Each capability acts in the namespace that it is given.
import { EventEmitter, once } from "node:events";
import { connect } from "../../../../dist/index.js";

const membersOf = (object) =>
  [object, Object.getPrototypeOf(object)]
    .flatMap((it) => (it === Object.prototype ? [] : Object.getOwnPropertyNames(it)))
    .filter((name) => name !== "constructor");

const within =
  (work) =>
  async ({ namespace, ...input }) => {
    const mesh = await connect({ namespace });
    try {
      return await work(mesh, input);
    } finally {
      await mesh.close();
    }
  };

/** Serves one attempt, gives what `work` gave in it, and hands the task back. */
const firstAttempt = (work) =>
  within(async (mesh) => {
    const results = new EventEmitter();
    const result = once(results, "result");
    const handler = async (_, task) => {
      await work(mesh).then(
        (value) => results.emit("result", value),
        (error) => results.emit("error", error),
      );
      await once(task.signal, "abort");
    };
    const agent = await mesh.serve({ name: "worker", capabilities: { work: handler }, onError() {} });
    return (await result.finally(() => agent.close({ timeoutMs: 0 })))[0];
  });

const mesh = await connect();
await mesh.serve({
  name: "peer",
  capabilities: {
    members: () => {
      const { context, deadLetters, config, tokens } = mesh;
      const parts = { mesh, context, deadLetters, config, tokens, board: mesh.board("b"), batch: mesh.batch("b") };
      return Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, membersOf(part)]));
    },
    export: within((mesh, { path }) => mesh.context.export(path)),
    import: within((mesh, { path }) => mesh.context.import(path)),
    trace: within(async (mesh, { id, limit }) => (await mesh.trace(id, { limit })).tree),
    write: firstAttempt(async ({ context }) => {
      const entries = [
        {},
        { content: { text: "é\n😀\u2028" }, type: "artifact", summary: "一", tags: ["b", "a"], retention: "transient" },
        { content: "twice", parents: [], project: "p", visibleTo: ["worker"] },
        { content: "twice", parents: [], project: "p", visibleTo: ["worker"] },
        { content: "first attempt", key: "plan" },
        { content: { file: new File(["bytes"], "a.txt", { type: "text/plain" }) } },
        { content: "x".repeat(600_000) },
      ];
      const ids = [];
      for (const entry of entries) ids.push((await context.write(entry)).id);
      return ids;
    }),
    together: firstAttempt(async (mesh) => ({
      gathered: await mesh.gather("vote", { case: 1 }, { agentTags: ["judge"], count: 2 }),
      decided: await mesh.decide("vote", { case: 2 }, { deadlineMs: 60_000 }),
    })),
  },
});
console.log("ready");

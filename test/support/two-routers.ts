// One mesh with two routers for a test file, and a namespace of its own for each test.
import { randomUUID } from "node:crypto";
import { connect, ReachError } from "agent-reach";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startTestMesh } from "./mesh.ts";

/**
 * Gives a function for each test to call. Its `caller` is on the first router and its `host` on the second, so
 * that everything crosses between replicas; each can move to the other router.
 */
export function useTwoRouters(limits = {}) {
  let mesh: Awaited<ReturnType<typeof startTestMesh>>;
  beforeAll(async () => {
    mesh = await startTestMesh({ routers: 2, limits: { backoffMs: 10, ...limits } });
  });
  afterAll(() => mesh?.close());

  return async () => {
    const namespace = randomUUID();
    async function join(options = {}, open = connect) {
      const connection = await open({ url: mesh.urls, namespace, ...options });
      onTestFinished(() => connection.close({ timeoutMs: 0 }));
      return connection;
    }
    const [caller, host] = await Promise.all([join({ identity: "tester" }), join({ url: mesh.urls.toReversed() })]);
    const serve = (capabilities, card = {}) => host.serve({ name: "worker", capabilities, ...card });
    return { mesh, namespace, caller, host, join, serve };
  };
}

/** A promise that the test resolves. */
export function gate<T = void>() {
  let open: (value: T) => void = () => {};
  const opened = new Promise<T>((resolve) => (open = resolve));
  return { open, opened };
}

/** Resolves with the signal's reason. */
export function aborted(signal: AbortSignal): Promise<ReachError> {
  if (signal.aborted) return Promise.resolve(signal.reason);
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason)));
}

/** The error with which a promise must reject. */
export async function failureOf(promise: Promise<unknown>): Promise<ReachError> {
  const outcome = await promise.then(
    (value) => ({ resolvedWith: value }),
    (error) => error,
  );
  expect(outcome).toBeInstanceOf(ReachError);
  return outcome;
}

export function untilState(handle, state: string) {
  return expect.poll(async () => (await handle.get()).state).toBe(state);
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

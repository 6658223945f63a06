// The project's setup file. It replaces the modules through which time, chance, sockets or SQL would come in.
import { vi } from "vitest";

const seededBytes = vi.hoisted(
  () => (length: number) => Buffer.from(Array.from({ length }, () => Math.floor(Math.random() * 256))),
);

vi.mock("uuid", async (original) => {
  const uuid = await original<typeof import("uuid")>();
  return { ...uuid, v7: () => uuid.v4({ random: seededBytes(16) }) };
});

vi.mock("node:crypto", async (original) => {
  const { v7 } = await import("uuid");
  const randomInt = (min: number, max?: number) =>
    max === undefined ? randomInt(0, min) : min + Math.floor(Math.random() * (max - min));
  return { ...(await original<object>()), randomBytes: seededBytes, randomUUID: v7, randomInt };
});

vi.mock("node:os", async (original) => ({ ...(await original<object>()), hostname: () => "host" }));

vi.mock("../../packages/sdk/src/agent/vitals.ts", () => ({
  VitalsMeter: class {
    read = () => ({ cpu: 0.5, memory: 0.5 });
  },
}));

vi.mock("node:timers/promises", () => ({
  setImmediate: () => new Promise((resolve) => setImmediate(resolve)),
  setTimeout: (ms: number, value?: unknown, { signal }: { signal?: AbortSignal } = {}) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => reject(signal?.reason);
      signal?.addEventListener("abort", abort);
      setTimeout(() => {
        signal?.removeEventListener("abort", abort);
        resolve(value);
      }, ms);
    }),
}));

vi.mock("../../packages/protocol/src/grpc-channel.ts", () => import("./world/channel.ts"));
vi.mock("../../services/registry/src/tokens/tokens.ts", () => ({ Tokens: { open: async () => ({}) } }));
vi.mock("../../services/registry/src/catalog.ts", () => import("./mesh/tables.ts"));
vi.mock("../../services/registry/src/config/versions.ts", () => import("./mesh/tables.ts"));
vi.mock("../../services/registry/src/profiles/profiles.ts", () => import("./mesh/tables.ts"));

// No simulated load is fast enough for a router to keep its own tasks, so each does for one second in every three.
vi.mock("../../services/router/src/dispatch/paces.ts", async (original) => {
  const { Paces } = await original<typeof import("../../services/router/src/dispatch/paces.ts")>();
  return {
    Paces: class extends Paces {
      override keeps() {
        const ms = performance.now() % 3000;
        return ms < 2000 ? undefined : ms < 2500 ? "newly" : "steadily";
      }
    },
  };
});

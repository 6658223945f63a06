// Redis as its operator sees it.
import { Redis } from "ioredis";
import type { TestContext } from "vitest";
import { startRedis } from "../../scripts/servers.mjs";
import { startProxy } from "./proxy.ts";

export function adminOf({ onTestFinished }: TestContext, { url }: { url: string }) {
  const admin = new Redis(url).on("error", () => {});
  onTestFinished(() => admin.disconnect());
  return admin;
}

/** A replica that has caught up with `primary`, which it follows through the proxy `link`. */
export async function startReplicaOf(t: TestContext, primary: { url: string }) {
  const admin = adminOf(t, primary);
  await admin.config("SET", "repl-diskless-sync-delay", "0");
  const link = await startProxy(primary.url);
  t.onTestFinished(() => link.close());
  const replica = await startRedis({ args: ["--replicaof", "127.0.0.1", `${link.port}`] });
  t.onTestFinished(() => replica.stop());
  /** Resolves once the replica has all that was written before. */
  async function caughtUp() {
    await admin.incr("replication-mark");
    await t.expect.poll(() => admin.wait(1, 100)).toBe(1);
  }
  await caughtUp();
  return { ...replica, link, caughtUp };
}

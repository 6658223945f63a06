// Stores on Redis servers that a test has to itself.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defaultLimits } from "@agent-reach/protocol";
import { openRedisStore } from "@agent-reach/store";
import { expect, type TestContext } from "vitest";
import { slotOf } from "../../scripts/redis-topologies.mjs";
import { findProgram, installLine } from "../../scripts/servers.mjs";
import { makeCertificate } from "./certificates.ts";

/** For `expect.poll`. An election whose votes are split is held again. */
export const throughFailover = { timeout: 120_000 };

export const unavailable = (text: string) => ({ reason: "UNAVAILABLE", message: expect.stringContaining(text) });

export async function owned(t: TestContext, starting) {
  const started = await starting;
  t.onTestFinished(() => started.stop());
  return started;
}

export function openOn(url: string, options = {}) {
  return openRedisStore({
    url,
    mesh: "reach",
    limits: { ...defaultLimits, requestTimeoutMs: 60_000 },
    warn() {},
    ...options,
  });
}

export async function storeOn(t: TestContext, url: string, options = {}) {
  const store = await openOn(url, options);
  t.onTestFinished(() => store.close());
  return store;
}

/** A namespace for each third of a Cluster's slots, beginning with the third that has the mesh's own records. */
export function namespacesByShard(): string[] {
  const shardOf = (namespace: string) => Math.floor((3 * slotOf(namespace)) / 16_384);
  const names = [..."abcdefghijklmnopqrstuvwxyz"];
  return [0, 1, 2].map((n) => names.find((name) => shardOf(name) === (shardOf("") + n) % 3));
}

/** The user that docs/redis.md gives, as a line of redis.conf. */
export function documentedUser(password: string): string {
  const manual = readFileSync(new URL("../../docs/redis.md", import.meta.url), "utf8");
  return /^user reach .*/m.exec(manual)[0].replace("PASSWORD", password);
}

/** An authority, and its certificates for servers at 127.0.0.1 and for a client. */
export async function makeRedisCertificates() {
  const folder = mkdtempSync(join(tmpdir(), "reach-redis-tls-"));
  const authority = await makeCertificate(folder, "authority");
  const [server, client] = await Promise.all([
    makeCertificate(folder, "server", authority, "IP:127.0.0.1,DNS:redis.example"),
    makeCertificate(folder, "client", authority),
  ]);
  return {
    folder,
    authority,
    tls: { ca: authority.cert, ...server },
    settings: {
      REACH_REDIS_TLS_CA: authority.cert,
      REACH_REDIS_TLS_CERT: client.cert,
      REACH_REDIS_TLS_KEY: client.key,
    },
    stop: () => rmSync(folder, { recursive: true }),
  };
}

/** The environment of a server whose wall clock is `minutes` ahead. */
export function clockAhead(minutes: number) {
  findProgram("faketime", installLine("faketime"));
  const library = execFileSync("faketime", ["now", "printenv", "LD_PRELOAD"], { encoding: "utf8" }).trim();
  // jemalloc and libfaketime each call the other as they start, so the C library's malloc must come first.
  const preload = `${library}:libc.so.6`;
  return { LD_PRELOAD: preload, FAKETIME: `${minutes < 0 ? "" : "+"}${minutes}m`, FAKETIME_DONT_FAKE_MONOTONIC: "1" };
}

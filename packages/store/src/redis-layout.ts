import { encodeName } from "@agent-reach/protocol";
import type { Claim, Versioned } from "./store.ts";

/**
 * How the store lies in Redis. A record is a string, `VERSION VALUE`, and an index is a sorted set. A namespace's
 * claims are one hash, from the id to `STAMP AT HOLDER`. The driver's own keys have a `#` where others have a `:`.
 */
export const redisFormat = 1;

export interface ScriptCall {
  keys: string[];
  args: string[];
}

/** Redis Cluster ignores an empty hash tag, so the empty namespace takes a dot, which no encoded name holds. */
export const namespacePrefix = (mesh: string, namespace: string): string => `${mesh}:{${encodeName(namespace) || "."}}`;

/** It lies with the mesh's own records, in the empty namespace, so that a start needs only one shard of a Cluster. */
export const formatKey = (mesh: string): string => `${namespacePrefix(mesh, "")}#format`;

export const userKey = (prefix: string, key: string): string => `${prefix}:${key}`;
export const claimsKey = (prefix: string): string => `${prefix}#claims`;
export const stampKey = (prefix: string): string => `${prefix}#stamp`;
export const receiptKey = (prefix: string, callId: string): string => `${prefix}#call:${callId}`;

export const headerOf = (version: number): string => `${version} `;

export function parseRecord(text: string): Versioned {
  const gap = text.indexOf(" ");
  return { version: Number(text.slice(0, gap)), value: text.slice(gap + 1) };
}

export function parseClaim(text: string): Claim {
  const first = text.indexOf(" ");
  const second = text.indexOf(" ", first + 1);
  return {
    stamp: Number(text.slice(0, first)),
    at: Number(text.slice(first + 1, second)),
    holder: text.slice(second + 1),
  };
}

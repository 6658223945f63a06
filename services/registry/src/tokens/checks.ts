import {
  anonymous,
  checkName,
  maxDurationMs,
  type Principal,
  quote,
  ReachError,
  reservedPrefix,
} from "@agent-reach/protocol";
import type { NewToken } from "@agent-reach/protocol/token";

/** The mesh publishes its notices, and stands in the audit log, as "reach". */
const reservedIdentities = [anonymous, "admin", "reach"];

/** Else anybody could make a token now that would hold once it is on. */
export function checkAuthenticated({ grant }: Principal): void {
  if (grant) return;
  throw new ReachError(
    "PERMISSION_DENIED",
    "this mesh has authentication off, and so no tokens; start it with REACH_ADMIN_TOKEN set to a long random text",
  );
}

export function checkIdentity(identity: string): void {
  checkName("the identity", identity);
  if (reservedIdentities.includes(identity) || identity.startsWith(reservedPrefix)) {
    throw new ReachError("INVALID_ARGUMENT", `the identity ${quote(identity)} is the mesh's own; choose another name`);
  }
}

/** The value is not shown, since it may be a whole token. */
export function checkTokenId(id: string): void {
  if (/^[0-9a-f]{16}$/.test(id)) return;
  throw new ReachError("INVALID_ARGUMENT", 'a token\'s id is 16 lower-case hexadecimal digits; see "reach token list"');
}

export function checkedNewToken(given: NewToken | undefined): { id: string; sha256: Buffer } {
  if (given?.sha256.length !== 32) {
    throw new ReachError("INVALID_ARGUMENT", "the new token needs its id, and the 32 bytes of its SHA-256");
  }
  checkTokenId(given.id);
  return { id: given.id, sha256: Buffer.from(given.sha256) };
}

export function checkedDuration(what: string, ms: bigint): number {
  if (ms <= maxDurationMs) return Number(ms);
  throw new ReachError("INVALID_ARGUMENT", `${what} is ${ms} ms, and the limit is ${maxDurationMs}`);
}

import { createHash, createHmac, randomBytes } from "node:crypto";
import { ReachError } from "./errors.ts";
import type { Role } from "./rights.ts";

const tokenPattern = /^reach_([0-9a-f]{16})_[\w-]{43}$/;

/** Its id is public. The 256 random bits after it are why a plain hash is enough to store. */
export function newToken(): { id: string; token: string } {
  const id = randomBytes(8).toString("hex");
  return { id, token: `reach_${id}_${randomBytes(32).toString("base64url")}` };
}

export function tokenIdOf(token: string): string | undefined {
  return tokenPattern.exec(token)?.[1];
}

export function hashOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

export type ServiceRole = Exclude<Role, "admin"> | "router";

/** What a service shows to the others. It gives away neither the admin token nor another service's key. */
export function serviceKeyOf(adminToken: string, service: ServiceRole): string {
  return `reach_${service}_${createHmac("sha256", adminToken).update(`agent-reach ${service}`).digest("base64url")}`;
}

/** `source` says where it was given. No message shows any part of it. */
export function checkedToken(source: string, given: string): string {
  const token = given.trim();
  if (/^[!-~]{1,512}$/.test(token)) return token;
  const fault = token === "" ? "is empty" : "is not 1 to 512 printable ASCII characters with no space";
  throw new ReachError("INVALID_ARGUMENT", `${source} ${fault}; give the token alone`);
}

/** `REACH_ADMIN_TOKEN` lists several while one replaces another: the first is shown, and all are accepted. */
export function adminTokensOf(env: NodeJS.ProcessEnv): string[] {
  const listed = env.REACH_ADMIN_TOKEN?.trim();
  return listed ? listed.split(",").map((token) => checkedToken("REACH_ADMIN_TOKEN", token)) : [];
}

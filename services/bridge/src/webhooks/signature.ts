// Signing, by the Standard Webhooks specification.
import { createHmac } from "node:crypto";
import { defaultNamespace, ReachError } from "@agent-reach/protocol";
import { namespaceInVariables } from "../http/secrets.ts";

const secretPattern = /^whsec_([A-Za-z0-9+/]+={0,2})$/;

/**
 * A namespace's keys: several while one replaces another. They are not among the `REACH_SECRET_*`, since an action can
 * send any of those wherever it likes. No message shows any part of one.
 */
export function readSigningKeys(env: NodeJS.ProcessEnv, namespace: string): Buffer[] {
  const variable = `REACH_WEBHOOK_SECRET${namespace === defaultNamespace ? "" : `_${namespaceInVariables(namespace)}`}`;
  const secrets = env[variable]?.split(/[\s,]+/).filter(Boolean) ?? [];
  const keys = secrets.map((secret) => Buffer.from(secretPattern.exec(secret)?.[1] ?? "", "base64"));
  if (keys.length > 0 && keys.every(({ length }) => length >= 24 && length <= 64)) return keys;
  const fault = keys.length === 0 ? "is not set" : 'is not "whsec_" and 24 to 64 bytes in base64';
  const advice = 'set it to "whsec_$(openssl rand -base64 32)" where the bridge runs';
  throw new ReachError("UNAVAILABLE", `${variable} ${fault}, so no webhook can be signed; ${advice}`, {
    code: "MISCONFIGURED",
  });
}

/** `id` must hold no full stop, which is what sets the signed parts apart. */
export function signedHeaders(keys: readonly Buffer[], id: string, body: Buffer): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signatureBy = (key: Buffer): string =>
    `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": keys.map(signatureBy).join(" ") };
}

import { alertWebhookUrl, defaultNamespace, messageOf, ReachError, readAlertWebhook } from "@agent-reach/protocol";
import { readWebhookHosts } from "@agent-reach/service-kit";
import { readSigningKeys } from "./signature.ts";

export interface AlertWebhook {
  url: URL;
  keys: Buffer[];
}

/**
 * Undefined if none is set. It is the operator's and hears of every namespace, so one secret signs it all. That is
 * checked at the start, since the first alert is a bad time to learn that it cannot be sent.
 */
export function checkAlertWebhook(env: NodeJS.ProcessEnv): AlertWebhook | undefined {
  const url = readAlertWebhook(env, readWebhookHosts(env));
  try {
    return url && { url, keys: readSigningKeys(env, defaultNamespace) };
  } catch (error) {
    throw new ReachError("INVALID_ARGUMENT", `${alertWebhookUrl} cannot be used: ${messageOf(error)}`);
  }
}

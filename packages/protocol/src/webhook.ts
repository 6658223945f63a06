// What routers and bridges must agree on about a webhook's delivery.
import { messageOf, ReachError } from "./errors.ts";
import { quote } from "./names.ts";
import { fitsHost } from "./wildcard.ts";

/** A delivery is a task of this capability. Only routers make them, and only bridges run them. */
export const webhookCapability = "reach.webhook";
export const maxWebhookUrlLength = 2048;

/**
 * Parses a webhook's URL, and refuses it unless it leads to one of `hosts`. Only what this gives may be stored or
 * dialled, so that no other parser reads another host out of the same text.
 */
export function checkedWebhookUrl(given: string, hosts: readonly string[]): URL {
  const url = URL.parse(given);
  const invalid = (fault: string): ReachError => new ReachError("INVALID_ARGUMENT", `the webhook ${fault}`);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalid("is not an http or https URL; give one such as https://example.com/done");
  }
  if (url.username || url.password) {
    throw invalid(
      "has a user or a password, which the task's readers would see; have its receiver check the signature",
    );
  }
  url.hash = "";
  if (url.href.length > maxWebhookUrlLength) {
    throw invalid(`is ${url.href.length} characters once encoded, and the limit is ${maxWebhookUrlLength}; shorten it`);
  }
  // Callers choose the URL, so an entry with no port opens only the scheme's own, and not every service on that host.
  const names = url.port ? [url.host] : [url.host, `${url.host}:${url.protocol === "https:" ? 443 : 80}`];
  const isNamedBy = (entry: string): boolean => names.some((name) => fitsHost(entry, name));
  if (hosts.some(isNamedBy)) return url;
  throw new ReachError(
    "PERMISSION_DENIED",
    `webhooks may not go to ${quote(url.host)}; an operator can add it to REACH_WEBHOOK_HOSTS, on routers and bridges`,
  );
}

/** What a delivery of an alert has in place of a URL. The real one may be a secret, and a task's input is none. */
export const alertWebhookUrl = "REACH_ALERT_WEBHOOK";

/** That setting, if it is set. No message shows more of it than its host. */
export function readAlertWebhook(env: Record<string, string | undefined>, hosts: readonly string[]): URL | undefined {
  const given = env[alertWebhookUrl]?.trim();
  try {
    return given ? checkedWebhookUrl(given, hosts) : undefined;
  } catch (error) {
    throw new ReachError("INVALID_ARGUMENT", `${alertWebhookUrl} cannot be used: ${messageOf(error)}`);
  }
}

const openingFor = (url: string): string => `{"url":${JSON.stringify(url)},"body":`;

/** A delivery's input. The body goes in, and comes out, as the text that it is. */
export function writeDelivery(url: string, body: string): string {
  return `${openingFor(url)}${body}}`;
}

export function readDelivery(input: string): { url: string; body: string } {
  const { url } = JSON.parse(input) as { url: string };
  return { url, body: input.slice(openingFor(url).length, -1) };
}

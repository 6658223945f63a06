import { STATUS_CODES } from "node:http";
import { alertWebhookUrl, checkedWebhookUrl, messageOf, readDelivery, retryAfterOf } from "@agent-reach/protocol";
import type { Home } from "@agent-reach/resident";
import { PermanentError, ReachError, RetryAfterError, type Task } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { readWebhookHosts } from "@agent-reach/service-kit";
import { Agent } from "undici";
import { within } from "../http/deadline.ts";
import { type Answer, exchange } from "../http/exchange.ts";
import { taskErrorOf } from "../http/index.ts";
import { type AlertWebhook, checkAlertWebhook } from "./alert-webhook.ts";
import { readSigningKeys, signedHeaders } from "./signature.ts";

type Sender = Pick<Home, "namespace" | "log">;

/** Posts the outcomes and the alerts that routers have wrapped as deliveries. Each attempt is one request: the router does the retrying. */
export class Courier {
  readonly #env: NodeJS.ProcessEnv;
  readonly #hosts: readonly string[];
  readonly #alertWebhook: AlertWebhook | undefined;
  readonly #timeoutMs: number;
  readonly #connections = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  /** The namespaces whose want of a secret is in the log. */
  readonly #warned = new Set<string>();

  constructor(env: NodeJS.ProcessEnv, timeoutMs: number) {
    this.#env = env;
    this.#hosts = readWebhookHosts(env);
    this.#alertWebhook = checkAlertWebhook(env);
    this.#timeoutMs = timeoutMs;
  }

  async deliver(sender: Sender, input: JsonText, task: Task): Promise<JsonText> {
    const delivery = readDelivery(input.text);
    const { url, keys } =
      delivery.url === alertWebhookUrl
        ? this.#forAlerts()
        : { url: this.#allowed(delivery.url), keys: this.#keysOf(sender) };
    const { origin, pathname, search } = url;
    const body = Buffer.from(delivery.body);
    const headers = {
      "content-type": "application/json",
      "user-agent": "agent-reach",
      ...task.traceContext,
      ...signedHeaders(keys, task.requestId, body),
    };
    const request = { method: "POST", path: pathname + search, headers, body };
    const answer = await within(this.#timeoutMs, task.signal, async (deadline) => {
      const answered = await exchange(this.#connections, origin, request, deadline);
      // Callers choose the URL and can read the delivery, so nothing that a receiver says is kept.
      await answered.discard();
      return answered;
    }).catch((error: unknown) => {
      throw taskErrorOf(error, true);
    });
    if (answer.status < 200 || answer.status > 299) throw refusalOf(answer);
    return new JsonText(JSON.stringify({ status: answer.status }));
  }

  /** Requests under way are cut off. */
  close(): Promise<void> {
    return this.#connections.destroy();
  }

  #forAlerts(): AlertWebhook {
    if (this.#alertWebhook) return this.#alertWebhook;
    const message = `${alertWebhookUrl} is set for the routers and not for this bridge; set it where the bridge runs too`;
    throw new ReachError("UNAVAILABLE", message, { code: "MISCONFIGURED" });
  }

  #allowed(url: string): URL {
    try {
      return checkedWebhookUrl(url, this.#hosts);
    } catch (error) {
      throw new PermanentError(messageOf(error), { code: "HOST_NOT_ALLOWED" });
    }
  }

  #keysOf({ namespace, log }: Sender): Buffer[] {
    try {
      return readSigningKeys(this.#env, namespace);
    } catch (error) {
      if (!this.#warned.has(namespace)) log.warn(messageOf(error));
      this.#warned.add(namespace);
      throw error;
    }
  }
}

/** Whatever is not a 410 is worth a retry: a 401 or a 404 is usually a receiver that is being deployed. */
function refusalOf({ origin, status, headers }: Answer): Error {
  const answered = `${origin} answered ${status} ${STATUS_CODES[status] ?? ""}`.trimEnd();
  const facts = { code: `HTTP_${status}`, details: { status } };
  if (status === 410) return new PermanentError(`${answered}, so it is not tried again`, facts);
  const afterMs = status === 429 || status === 503 ? retryAfterOf(headers) : undefined;
  if (afterMs) return new RetryAfterError({ afterMs, message: answered });
  const moved = status >= 300 && status < 400 ? "; a webhook follows no redirect, so give its final URL" : "";
  return new ReachError("UNAVAILABLE", answered + moved, facts);
}

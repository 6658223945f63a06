import { setMaxListeners } from "node:events";
import { type HttpSpec, splitUrl } from "@agent-reach/config/http";
import { quote } from "@agent-reach/protocol";
import { Agent } from "undici";
import { checkHost } from "./allowed-hosts.ts";
import type { HttpAction, HttpSettings, HttpTarget } from "./contract.ts";
import { Credentials } from "./credentials.ts";
import { Endpoint } from "./endpoint.ts";
import { HttpFailure, misconfigured } from "./failure.ts";
import { type Check, Health } from "./health.ts";
import { TokenSource } from "./oauth.ts";
import { readSecret } from "./secrets.ts";
import { Shared } from "./shared.ts";
import { Target } from "./target.ts";

/** The connections, health checks and tokens of one process. Checks and tokens are shared within a namespace only. */
export class HttpClient {
  readonly #settings: HttpSettings;
  // An action's own timeout covers the whole reply.
  readonly #connections = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  readonly #checks = new Shared<Health>();
  readonly #tokens = new Shared<TokenSource>();
  readonly #open = new Set<() => void>();

  constructor(settings: HttpSettings) {
    this.#settings = settings;
  }

  /** An action that cannot work here, as for want of a secret, gives a target whose every request fails and says why. */
  target(action: HttpAction): HttpTarget {
    const closed = new AbortController();
    setMaxListeners(0, closed.signal);
    const close = (): void => {
      this.#open.delete(close);
      closed.abort();
    };
    this.#open.add(close);
    try {
      const endpoints = this.#basesOf(action.http).map((base) => this.#endpoint(new URL(base), action, closed.signal));
      return new Target(action, endpoints, this.#connections, close);
    } catch (error) {
      close();
      if (!(error instanceof HttpFailure)) throw error;
      this.#settings.log?.warn({ namespace: action.namespace, action: action.name }, error.message);
      return { send: () => Promise.reject(error), follow: () => Promise.reject(error), close };
    }
  }

  /** Requests under way are cut off. */
  async close(): Promise<void> {
    for (const close of this.#open) close();
    await this.#connections.destroy();
  }

  #basesOf({ url, endpoints, environments = {} }: HttpSpec): readonly string[] {
    return url === undefined ? (endpoints ?? this.#inEnvironment(environments, "endpoints")) : [splitUrl(url).origin];
  }

  #inEnvironment<T>(choices: Readonly<Record<string, T>>, what: string): T {
    const { environment } = this.#settings;
    if (environment && Object.hasOwn(choices, environment)) return choices[environment] as T;
    const known = Object.keys(choices).map(quote).join(", ");
    const here = environment ? `is ${quote(environment)}` : "is not set";
    throw misconfigured(`the action has ${what} for ${known}, and REACH_ENVIRONMENT ${here} where the bridge runs`);
  }

  #endpoint(base: URL, { namespace, http }: HttpAction, closed: AbortSignal): Endpoint {
    const { allowedHosts, log } = this.#settings;
    checkHost(base.href, allowedHosts);
    const credentials = new Credentials(http.auth ?? [], {
      secret: (name) => readSecret(name, namespace, this.#settings),
      tokens: (tokenUrl, client) => {
        const url = new URL(
          typeof tokenUrl === "string" ? tokenUrl : this.#inEnvironment(tokenUrl, "a tokenUrl"),
          base,
        );
        checkHost(url.href, allowedHosts);
        const grant = { ...client, url: url.href };
        return this.#tokens.hold([namespace, grant], () => new TokenSource(this.#connections, grant), closed);
      },
    });
    const check = checkOf(namespace, base, http.health);
    return new Endpoint(
      base,
      this.#checks.hold(check, () => new Health(check, this.#connections, log), closed),
      credentials,
    );
  }
}

function checkOf(namespace: string, base: URL, health: HttpSpec["health"] = {}): Check {
  const { path, interval = 30_000, timeout = 5000, failures = 3 } = health;
  const url = new URL(path ?? "", base.href.replace(/\/*$/, "/"));
  return {
    namespace,
    origin: base.origin,
    path: path && url.pathname + url.search,
    intervalMs: interval,
    timeoutMs: timeout,
    failures,
  };
}

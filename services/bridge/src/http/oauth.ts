import type { Dispatcher } from "undici";
import { within } from "./deadline.ts";
import { allOf, exchange } from "./exchange.ts";
import { HttpFailure } from "./failure.ts";
import { isJson } from "./media.ts";
import { refusalOf } from "./refusal.ts";
import type { HttpRequest } from "./request.ts";
import { Scrubber } from "./scrubber.ts";

export interface Grant {
  url: string;
  clientId: string;
  clientSecret: string;
  inBody: boolean;
  scope: string | undefined;
  audience: string | undefined;
}

const fetchTimeoutMs = 30_000;
const maxReplyBytes = 64 * 1024;
/** A token is given up this long before its end, or a tenth of its life if that is less, so that it arrives alive. */
const expiryMarginMs = 30_000;
/** An earlier token may still be good, and a target may still echo it. */
const tokensRemembered = 4;

/** The token of one client's credentials. */
export class TokenSource {
  /** The credentials as they are sent, and the latest tokens. A new list replaces it at each token. */
  secrets: readonly string[];
  readonly #connections: Dispatcher;
  readonly #origin: string;
  readonly #request: HttpRequest;
  readonly #own: readonly string[];
  #tokens: string[] = [];
  #expiresAt = 0;
  #fetching: Promise<string> | undefined;

  constructor(connections: Dispatcher, { url, clientId, clientSecret, inBody, scope, audience }: Grant) {
    const { origin, pathname, search } = new URL(url);
    const basic = Buffer.from([clientId, clientSecret].map(encodeURIComponent).join(":")).toString("base64");
    const form = new URLSearchParams({
      grant_type: "client_credentials",
      ...(scope && { scope }),
      ...(audience && { audience }),
      ...(inBody && { client_id: clientId, client_secret: clientSecret }),
    });
    const headers = {
      accept: "application/json",
      "content-type": "application/x-www-form-urlencoded",
      ...(!inBody && { authorization: `Basic ${basic}` }),
    };
    this.#connections = connections;
    this.#origin = origin;
    this.#request = { method: "POST", path: pathname + search, headers, body: Buffer.from(`${form}`) };
    this.#own = [clientSecret, basic];
    this.secrets = this.#own;
  }

  /** Calls that overlap share one fetch, which no one of them can cancel. */
  async token(): Promise<string> {
    if (performance.now() < this.#expiresAt) return this.#tokens[0] as string;
    this.#fetching ??= this.#fetch().finally(() => {
      this.#fetching = undefined;
    });
    return this.#fetching;
  }

  /** Of many calls that were refused with one token, only the first costs a new one. */
  refused(token: string): void {
    if (token === this.#tokens[0]) this.#expiresAt = 0;
  }

  async #fetch(): Promise<string> {
    const askedAt = performance.now();
    const reply = await this.#ask().catch((error: HttpFailure) => {
      const { message, passing, details } = error;
      throw new HttpFailure("AUTH_FAILED", `no OAuth2 token was given: ${message}`, {
        outcome: "unsent",
        passing,
        details,
      });
    });
    const { access_token: token, expires_in: seconds } = (isJson(reply) && JSON.parse(reply)) || {};
    if (typeof token !== "string" || !/^[!-~]+$/.test(token)) {
      // The reply is not shown, since it may hold a token under another name.
      const message = `the reply of ${this.#origin} has no "access_token" that a header can carry; check "tokenUrl"`;
      throw new HttpFailure("AUTH_FAILED", message, { outcome: "unsent", passing: false });
    }
    const lifeMs = Number(seconds ?? Number.NaN) * 1000;
    this.#expiresAt = lifeMs >= 0 ? askedAt + lifeMs - Math.min(expiryMarginMs, lifeMs / 10) : Number.POSITIVE_INFINITY;
    this.#tokens = [token, ...this.#tokens].slice(0, tokensRemembered);
    this.secrets = [...this.#own, ...this.#tokens];
    return token;
  }

  #ask(): Promise<string> {
    return within(fetchTimeoutMs, new AbortController().signal, async (deadline) => {
      const answer = await exchange(this.#connections, this.#origin, this.#request, deadline);
      if (answer.status >= 300) throw await refusalOf(answer, new Scrubber(this.secrets));
      return new TextDecoder().decode(await allOf(answer.chunks(maxReplyBytes)));
    });
  }

  close(): void {
    this.#expiresAt = 0;
  }
}

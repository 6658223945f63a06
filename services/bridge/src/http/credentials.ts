import type { AuthSpec } from "@agent-reach/config/http";
import { type Deadline, unlessAborted } from "./deadline.ts";
import { HttpFailure, misconfigured } from "./failure.ts";
import type { Grant, TokenSource } from "./oauth.ts";
import { type HttpRequest, withQuery } from "./request.ts";
import { Scrubber } from "./scrubber.ts";

export interface Vault {
  secret(name: string): string;
  /** `tokenUrl` is as the file has it. */
  tokens(tokenUrl: string | Record<string, string>, grant: Omit<Grant, "url">): TokenSource;
}

export interface Signed {
  request: HttpRequest;
  /** Knows every secret that the request carries. */
  scrubber: Scrubber;
  /** Drops the request's token, if it has one, so that signing again gets another. */
  renew: (() => void) | undefined;
}

/** Where a key is the user's name, the password is empty or a letter, and hiding that would spoil every reply. */
const leastPasswordLength = 4;

/** What an action proves itself with at one endpoint. */
export class Credentials {
  readonly #headers: Record<string, string> = {};
  readonly #query = new Map<string, string>();
  readonly #cookies = new Map<string, string>();
  readonly #secrets: string[] = [];
  #source: TokenSource | undefined;
  #scrubbing: { of: readonly string[] | undefined; scrubber: Scrubber } | undefined;

  constructor(auths: readonly AuthSpec[], vault: Vault) {
    for (const auth of auths) this.#add(auth, vault.secret(auth.secret), vault);
  }

  #add(auth: AuthSpec, secret: string, vault: Vault): void {
    const fitting = (pattern: RegExp, place: string): string => {
      if (pattern.test(secret.trim())) return secret.trim();
      throw misconfigured(`the secret ${auth.secret} holds a character that a ${place} cannot carry; set it again`);
    };
    const pair = (first: string | undefined, field: string): [string, string] => {
      if (first !== undefined) return [first, secret];
      const colon = secret.indexOf(":");
      if (colon >= 0) return [secret.slice(0, colon), secret.slice(colon + 1)];
      throw misconfigured(`the secret ${auth.secret} has no ":"; give "${field}" under "auth", or put it before one`);
    };
    this.#secrets.push(secret.trim());
    if (auth.type === "bearer") {
      const token = fitting(/^[ -~]+$/, "header").replace(/^bearer +/i, "");
      this.#secrets.push(token);
      this.#headers.authorization = `Bearer ${token}`;
    } else if (auth.type === "basic") {
      const [user, password] = pair(auth.username, "username");
      const encoded = Buffer.from(`${user}:${password}`).toString("base64");
      this.#secrets.push(encoded, password.length < leastPasswordLength && !auth.username ? user : password);
      this.#headers.authorization = `Basic ${encoded}`;
    } else if (auth.type === "oauth2") {
      const [clientId, clientSecret] = pair(auth.clientId, "clientId");
      if (/\p{Cs}/u.test(clientId)) throw misconfigured('"clientId" holds half of a surrogate pair, which is not text');
      const { scopes, audience, clientAuth } = auth;
      this.#source = vault.tokens(auth.tokenUrl, {
        clientId,
        clientSecret,
        inBody: clientAuth === "body",
        scope: scopes?.join(" "),
        audience,
      });
    } else if (auth.header) {
      this.#headers[auth.header.toLowerCase()] = `${auth.prefix ?? ""} ${fitting(/^[ -~]+$/, "header")}`.trim();
    } else if (auth.cookie) {
      this.#cookies.set(auth.cookie, fitting(/^[!-:<-~]+$/, "cookie"));
    } else {
      this.#query.set(auth.query as string, secret.trim());
    }
  }

  /** A credential replaces whatever else of its name the request has. */
  async sign(request: HttpRequest, { signal, ms }: Deadline): Promise<Signed> {
    const source = this.#source;
    const token =
      source &&
      (await unlessAborted(source.token(), signal).catch((error: unknown) => {
        if (error instanceof HttpFailure) throw error;
        throw new HttpFailure("AUTH_FAILED", `no OAuth2 token came in ${ms} ms`, { outcome: "unsent", passing: true });
      }));
    const cookie = this.#cookie(request.headers.cookie);
    const headers = {
      ...request.headers,
      ...this.#headers,
      ...(token && { authorization: `Bearer ${token}` }),
      ...(cookie && { cookie }),
    };
    if (!this.#scrubbing || this.#scrubbing.of !== source?.secrets) {
      this.#scrubbing = { of: source?.secrets, scrubber: new Scrubber([...this.#secrets, ...(source?.secrets ?? [])]) };
    }
    return {
      request: { ...request, path: this.#path(request.path), headers },
      scrubber: this.#scrubbing.scrubber,
      renew: token ? () => source.refused(token) : undefined,
    };
  }

  #cookie(given: string | undefined): string {
    const others = given?.split("; ").filter((each) => !this.#cookies.has(each.replace(/=.*/, ""))) ?? [];
    return [...others, ...[...this.#cookies].map((each) => each.join("="))].join("; ");
  }

  #path(given: string): string {
    if (this.#query.size === 0) return given;
    const [path = "", query = ""] = given.split(/\?(.*)/s);
    const others = query
      .split("&")
      .filter((each) => [...new URLSearchParams(each).keys()].some((name) => !this.#query.has(name)));
    return withQuery(path, [...others, ...[...this.#query].map((each) => each.map(encodeURIComponent).join("="))]);
  }
}

import { secretPattern } from "@agent-reach/config";
import { quote, ReachError } from "@agent-reach/protocol";
import { itemsOf, type Members, membersOf, textOf, textsOf } from "../document/data.ts";
import type { Operation } from "../document/operations.ts";
import { resolved } from "../document/references.ts";
import { type ImportOptions, keyed } from "../options.ts";
import { attempt, Unsupported } from "../unsupported.ts";

/** An item of an action's `auth`. */
export interface Auth {
  type: "bearer" | "basic" | "apiKey" | "oauth2";
  secret: string;
  header?: string;
  query?: string;
  cookie?: string;
  tokenUrl?: string;
  scopes?: string[];
}

const places = ["header", "query", "cookie"];

/** Chooses among the ways in which a document lets an operation be authorised. */
export class Credentials {
  readonly #root: Members;
  readonly #options: ImportOptions;
  readonly #schemes: Map<string, unknown>;
  /** By scheme. Those that the user gave, and under `undefined` the one that the others are named after. */
  readonly #secrets: Map<string | undefined, string>;
  /** What `--auth` puts in place of all that the document says. */
  readonly #imposed: Auth[] | undefined;

  constructor(root: Members, prefix: string, options: ImportOptions) {
    this.#root = root;
    this.#options = options;
    this.#schemes = new Map(Object.entries(membersOf(membersOf(root.components).securitySchemes)));
    const given = (options.secrets ?? []).map((flag) => this.#secretIn(flag));
    this.#secrets = new Map([
      [
        undefined,
        capitals(prefix)
          .replace(/^(?![A-Z])/, "API_")
          .replace(/_$/, ""),
      ],
      ...given,
    ]);
    this.#imposed = options.auth === undefined || this.#schemes.has(options.auth) ? undefined : this.#own(options.auth);
    if (options.tokenUrl !== undefined && !/^(https?:\/\/[^/@]+(\/|$)|\/(?!\/))/i.test(options.tokenUrl)) {
      throw new ReachError("INVALID_ARGUMENT", '--token-url needs an HTTP URL with no user, or a path that begins "/"');
    }
  }

  of({ fields }: Operation): Auth[] {
    if (this.#imposed) return this.#imposed;
    const { auth: preferred, secrets = [] } = this.#options;
    const ways = itemsOf(fields.security).map((way) => Object.entries(membersOf(way)));
    // Some documents declare a scheme, and never say where it applies.
    if (fields.security === undefined && preferred !== undefined) ways.push([[preferred, []]]);
    const isOptional = ways.length === 0 || ways.some((way) => way.length === 0);
    if (isOptional && preferred === undefined && secrets.length === 0) return [];
    const isNamed = ([scheme]: [string, unknown]): boolean =>
      preferred === undefined ? this.#secrets.has(scheme) : scheme === preferred;
    const outcomes = [...ways.filter((way) => way.some(isNamed)), ...ways.filter((way) => way.length > 0)].map((way) =>
      attempt(() => alone(way.map(([scheme, scopes]) => this.#authOf(scheme, textsOf(scopes))))),
    );
    const usable = outcomes.find((outcome): outcome is Auth[] => !(outcome instanceof Unsupported));
    if (usable || isOptional) return usable ?? [];
    throw outcomes[0];
  }

  #authOf(name: string, scopes: string[]): Auth {
    const advice = "give --auth if the service takes another credential";
    if (!this.#schemes.has(name)) throw new Unsupported(`its security scheme ${quote(name)} is not defined; ${advice}`);
    const scheme = resolved(this.#root, this.#schemes.get(name));
    const secret = this.#secretOf(name);
    const kind = textOf(scheme.type === "http" ? scheme.scheme : scheme.type) ?? "";
    const type = kind.toLowerCase();
    const [place, key] = [textOf(scheme.in) ?? "", textOf(scheme.name)];
    if (type === "bearer" || type === "basic") return { type, secret };
    if (type === "apikey" && places.includes(place) && key) return { type: "apiKey", [place]: key, secret };
    if (type !== "oauth2" && type !== "openidconnect") {
      throw new Unsupported(`its security scheme ${quote(name)} is ${quote(kind)}, which the bridge lacks; ${advice}`);
    }
    const tokenUrl = this.#tokenUrlOf(scheme);
    // The other flows need a person, so the token that one of them gave is the secret.
    if (tokenUrl === undefined) return { type: "bearer", secret };
    return { type: "oauth2", secret, tokenUrl, ...(scopes.length > 0 && { scopes }) };
  }

  #tokenUrlOf(scheme: Members): string | undefined {
    const { tokenUrl: given, servers = [] } = this.#options;
    const declared = declaredTokenUrl(scheme);
    // Where a document knows of no client credentials, the flag says that its service takes them all the same.
    if (declared === undefined) return [...this.#schemes.values()].some(declaredTokenUrl) ? undefined : given;
    const [origin = ""] = /^https?:\/\/[^/]+/i.exec(declared) ?? [];
    const isReplaced = (server: unknown): boolean => `${textOf(membersOf(server).url)}/`.startsWith(`${origin}/`);
    // Tokens that come from the service's own host come from whichever host takes its place.
    const moves = origin === "" || (servers.length > 0 && itemsOf(this.#root.servers).some(isReplaced));
    return given ?? (moves ? declared.slice(origin.length).replace(/^\/?/, "/") : declared);
  }

  /** It depends on no choice of operations, so that importing more of them renames no secret. */
  #secretOf(scheme: string): string {
    const base = this.#secrets.get(undefined) as string;
    const isSole = this.#schemes.size === 1 || scheme === this.#options.auth;
    if (this.#secrets.has(scheme) || isSole) return this.#secrets.get(scheme) ?? base;
    const all = [...this.#schemes.keys()];
    const suffix = capitals(scheme);
    const isDistinct = suffix !== "" && all.every((other) => other === scheme || capitals(other) !== suffix);
    return [base, suffix, isDistinct ? "" : all.sort().indexOf(scheme) + 1].filter(Boolean).join("_");
  }

  #own(flag: string): Auth[] {
    const secret = this.#secrets.get(undefined) as string;
    const [, place = "", key] = /^(\w+):(.+)$/.exec(flag) ?? [];
    if (flag === "none") return [];
    if (flag === "bearer" || flag === "basic") return [{ type: flag, secret }];
    if (places.includes(place)) return [{ type: "apiKey", [place]: key, secret }];
    const rule = "give bearer, basic, header:NAME, query:NAME, cookie:NAME, none or a security scheme";
    throw new ReachError("INVALID_ARGUMENT", `--auth names no credential; ${rule} (${this.#knownSchemes()})`);
  }

  /** No message repeats the flag, which may be a secret's value by mistake. */
  #secretIn(flag: string): [string | undefined, string] {
    const { key: scheme, value } = keyed(flag);
    const name = value.replace(/^REACH_SECRET_/, "");
    if (!secretPattern.test(name)) {
      const rule = 'in capitals, digits and single "_", such as ORDERS for REACH_SECRET_ORDERS';
      throw new ReachError("INVALID_ARGUMENT", `--secret needs the name of a secret, and never its value: ${rule}`);
    }
    if (scheme === undefined || this.#schemes.has(scheme)) return [scheme, name];
    throw new ReachError("INVALID_ARGUMENT", `--secret names no security scheme before "="; ${this.#knownSchemes()}`);
  }

  #knownSchemes(): string {
    return `the document has ${[...this.#schemes.keys()].slice(0, 12).map(quote).join(", ") || "none"}`;
  }
}

const declaredTokenUrl = (scheme: unknown): string | undefined =>
  textOf(membersOf(membersOf(membersOf(scheme).flows).clientCredentials).tokenUrl)?.trim();

function capitals(text: string): string {
  const words = text.slice(0, 48).replace(/([a-z])([A-Z])/g, "$1_$2");
  return (words.match(/[A-Za-z0-9]+/g) ?? []).join("_").toUpperCase();
}

function alone(auths: Auth[]): Auth[] {
  const authorizing = auths.filter(({ type, header }) => type !== "apiKey" || /^authorization$/i.test(header ?? ""));
  if (authorizing.length <= 1) return auths;
  throw new Unsupported("it needs two credentials in the one Authorization header; give --auth with the one to send");
}

/** What the operator must put in the secret. */
export function contentOf({ type }: Auth): string {
  return { bearer: "a token", basic: "USER:PASSWORD", apiKey: "an API key", oauth2: "CLIENT_ID:CLIENT_SECRET" }[type];
}

import { memberOf } from "@agent-reach/config";
import { quote, ReachError } from "@agent-reach/protocol";
import { itemsOf, type Members, membersOf, textOf } from "../document/data.ts";
import type { Operation } from "../document/operations.ts";
import { type ImportOptions, keyed } from "../options.ts";
import { Unsupported } from "../unsupported.ts";

export interface Endpoint {
  environment: string | undefined;
  /** With no "/" at its end. */
  base: string;
}

const variable = /\{([^{}]*)\}/g;
/** Such as `/v3`, `./v3` and `api/v3`, but not a host that lacks its scheme. */
const relativeUrl = /^(?:\.?\/(?!\/)|(?=[\w-]+(?:\/|$)))([^{}?#]*)$/;

/** Throws if the options about servers are wrong. */
export function endpointFinder(
  operations: readonly Operation[],
  { servers = [], serverVariables = {} }: ImportOptions,
): (operation: Operation) => Endpoint[] {
  const given = servers.map(endpointOf);
  if (new Set(given.map(({ environment }) => environment === undefined)).size > 1) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      "some --server flags name an environment and some do not; name one in each",
    );
  }
  checkVariables(operations, serverVariables);
  return ({ fields }) => {
    const declared = itemsOf(fields.servers).map((server) => urlOf(membersOf(server), serverVariables));
    const [first = "/"] = declared;
    if (given.length > 0) {
      // A relative server gives the path, and lacks only a host.
      const [, relative = ""] = relativeUrl.exec(first) ?? [];
      const path = `/${relative}`.replace(/\/$/, "");
      return given.map((each) => ({ ...each, base: each.base + (new URL(each.base).pathname === "/" ? path : "") }));
    }
    const base = declared.map(baseOf).find(Boolean);
    if (base) return [{ environment: undefined, base }];
    const lacking = /\{([^{}]*)\}/.exec(first)?.[1];
    if (lacking)
      throw new Unsupported(`its server needs a value; give --server-variable ${lacking}=VALUE, or --server`);
    const problem = declared.length > 0 ? `its server ${quote(first)} is not a whole HTTP URL` : "it has no server";
    throw new Unsupported(`${problem}; give --server URL`);
  };
}

function endpointOf(flag: string): Endpoint {
  const { key: environment, value } = keyed(flag);
  const base = baseOf(value);
  if (base) return { environment, base };
  // It is not repeated, since it may hold a password.
  const rule =
    'begins with "http://" or "https://" and has no user, query or variable, as in https://api.example.com/v2';
  throw new ReachError("INVALID_ARGUMENT", `--server needs a URL that ${rule}`);
}

function baseOf(text: string): string | undefined {
  if (!/^https?:\/\/[^{}?#]+$/i.test(text) || !URL.canParse(text)) return undefined;
  const { origin, pathname, username, password } = new URL(text);
  return username || password ? undefined : origin + pathname.replace(/\/$/, "");
}

function urlOf({ url, variables }: Members, values: Readonly<Record<string, string>>): string {
  return (textOf(url) ?? "").trim().replace(variable, (written, name: string) => {
    return textOf(memberOf(values, name) ?? membersOf(memberOf(variables, name)).default) ?? written;
  });
}

function checkVariables(operations: readonly Operation[], values: Readonly<Record<string, string>>): void {
  const servers = [...new Set(operations.map(({ fields }) => fields.servers))].flatMap(itemsOf);
  const urls = servers.map((server) => textOf(membersOf(server).url) ?? "");
  const known = new Set(urls.flatMap((url) => [...url.matchAll(variable)].map(([, name = ""]) => name)));
  const unknown = Object.keys(values).find((name) => !known.has(name));
  if (unknown === undefined) return;
  const advice = known.size > 0 ? `they have ${[...known].slice(0, 12).map(quote).join(", ")}` : "they have none";
  throw new ReachError("INVALID_ARGUMENT", `the document's servers have no variable ${quote(unknown)}; ${advice}`);
}

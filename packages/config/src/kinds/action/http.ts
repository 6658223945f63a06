import { payloadCeilingBytes, quote } from "@agent-reach/protocol";
import { dictionary } from "../../fields/collections.ts";
import { template } from "../../fields/expressions.ts";
import { described, type Field, type ValueOf } from "../../fields/field.ts";
import { entryOf, mapping } from "../../fields/mapping.ts";
import { choice, name, wholeNumber } from "../../fields/scalars.ts";
import { duration } from "../../fields/time.ts";
import { checkField, providing, type Use } from "../../fields/uses.ts";
import type { Report } from "../../source/problems.ts";
import type { Value } from "../../source/tree.ts";
import { endpoints, environments, fixedPath, path, placeholdersIn, url } from "./http-address.ts";
import { auth } from "./http-auth.ts";
import { headerName, namedValues, token } from "./http-values.ts";

export const taskFields = ["id", "requestId", "traceId", "caller", "labels"];

/** What one request is made of, wherever it goes. */
export const requestFields = {
  path: described("Follows the endpoint. Each {name} in it is filled with one escaped value.", path),
  method: described("The HTTP method.", choice(["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"])),
  params: described("What fills each {name} of the path. By default input.name.", namedValues(name)),
  query: described("Values by name, or a list of the input's fields. Absent ones are left out.", namedValues(name)),
  headers: described("As `query`.", namedValues(headerName)),
  cookies: described("As `query`.", namedValues(token)),
  styles: described(
    "How the list or mapping of that name is written in the query or a form. By default repeat.",
    dictionary(choice(["repeat", "comma", "space", "pipe", "deep", "json"]), 256),
  ),
  body: described("By default the input, for POST, PUT and PATCH. With null, none is sent.", template),
  encoding: described("Of the body. By default json.", choice(["json", "form", "multipart", "text"])),
};

const health = mapping(
  {
    path: described("It is asked with GET. Without it, a check only opens a connection.", fixedPath),
    interval: described("Between checks. By default 30s.", duration(10)),
    timeout: described("For one check. By default 5s.", duration(10)),
    failures: described("So many in a row take an endpoint out. By default 3.", wholeNumber(1, 100)),
  },
  { mayBeEmpty: true, refused: { url: 'is not a field; give a "path", which is asked of every endpoint' } },
);

const fields = mapping(
  {
    url: described("The one endpoint and the path, together.", url),
    endpoints: described("Base URLs that serve the same, chosen by health and latency.", endpoints),
    environments: described("Endpoints for each value of REACH_ENVIRONMENT.", environments),
    ...requestFields,
    auth: described("A credential, or a list of those that go together.", auth),
    health: described("How each endpoint is checked.", health),
    timeout: described("For a request and all of its reply. By default 30s.", duration(1)),
    maxReplyBytes: described("After decompression. By default 10 MiB.", wholeNumber(1, payloadCeilingBytes)),
  },
  {
    some: { of: ["url", "endpoints", "environments"], count: "exactly one" },
    apart: [["url", "path"]],
    defaults: { method: "POST" },
    refused: {
      idempotent: 'belongs beside "http", not under it',
      contentType: 'is not a field; give "encoding", or a Content-Type under "headers"',
      retry: 'is not a field of an action; put it in a Policy whose "capability" is the action\'s name',
    },
  },
);

export type HttpSpec = ValueOf<typeof fields>;
export type RequestSpec = Pick<Partial<HttpSpec>, keyof typeof requestFields>;

/** What no one field can know. */
function checkRequest(spec: HttpSpec, value: Value, report: Report): void {
  const placeOf = (field: string): Value["at"] => entryOf(value, field)?.at ?? value.at;
  const address = spec.url ?? spec.path;
  const isAddressRead = address !== undefined || !(entryOf(value, "url") ?? entryOf(value, "path"));
  for (const key of isAddressRead ? Object.keys(spec.params ?? {}) : []) {
    if (placeholdersIn(address ?? "").includes(key)) continue;
    report(placeOf("params"), `the path has no {${key}} for ${quote(key)} to fill; add it, or put this under "query"`);
  }
  if ((spec.method === "GET" || spec.method === "HEAD") && (spec.body ?? "null") !== "null") {
    report(placeOf("body"), `a ${spec.method} request has no body; put its values under "query", or change "method"`);
  }
  for (const each of spec.auth ?? []) {
    if (each.type !== "oauth2" || typeof each.tokenUrl !== "object") continue;
    const known = Object.keys(each.tokenUrl);
    const missing = Object.keys(spec.environments ?? {}).find((environment) => !known.includes(environment));
    if (missing) report(placeOf("auth"), `tokenUrl has none for the environment ${quote(missing)}; add it`);
  }
}

/** Its expressions have `input` and `task`. Any other variable is left to the action. */
export const http: Field<HttpSpec> = providing(["input", "task"], {
  ...fields,
  read(value: Value, what: string, report: Report, uses: Use[] = []) {
    const spec = fields.read(value, what, report, uses);
    for (const use of uses) if (use.path[0] === "task") checkField(use, 1, taskFields, report);
    if (spec) checkRequest(spec, value, report);
    return spec;
  },
});

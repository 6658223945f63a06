// A service made from a document. It refuses a request that the document does not allow, and of any other it keeps
// what it understood.
import { startTarget } from "../scene.ts";
import { wireOf } from "./wire.ts";

export const secrets = {
  OPENAPI_TOKEN: "token-of-a-person",
  OPENAPI_KEY: "key+of/the=api",
  OPENAPI_PAIR: "client:word",
};
const basic = `Basic ${btoa(secrets.OPENAPI_PAIR)}`;
const tokenPath = "/oauth/token";
const basePath = "/base";

export function secretFor({ type, scheme, flows }) {
  if (type === "apiKey") return "OPENAPI_KEY";
  return flows?.clientCredentials || /basic/i.test(scheme) ? "OPENAPI_PAIR" : "OPENAPI_TOKEN";
}

export async function startMock(context, specification) {
  const { operations, schemes, misfit } = specification;
  const { fromPairs, fromText, bodyOf } = wireOf(specification);
  const literalLength = ({ path }) => path.replace(/\{.*?\}/g, "").length;
  const routes = operations
    .toSorted((a, b) => literalLength(b) - literalLength(a))
    .map((operation) => {
      const pieces = (basePath + operation.path.split("#")[0])
        .replace(/[^ -~]+/g, encodeURIComponent)
        .split(/\{(.*?)\}/);
      const source = pieces.map((piece, index) => (index % 2 ? "([^/]+)" : piece.replace(/[^\w/]/g, "\\$&")));
      return { operation, names: pieces.filter((_, index) => index % 2), pattern: new RegExp(`^${source.join("")}$`) };
    });

  async function judge({ operation, names, pattern }, { method, url, headers, body: text }) {
    const { pathname, searchParams: query } = new URL(url, "http://127.0.0.1");
    const cookies = new Map((headers.cookie?.split("; ") ?? []).map((each) => each.split(/=(.*)/, 2)));
    const segments = pattern.exec(pathname).slice(1);
    const textIn = {
      path: (name) => segments[names.indexOf(name)],
      header: (name) => headers[name.toLowerCase()],
      cookie: (name) => cookies.get(name),
      query: (name) => query.get(name),
    };

    function holds([name, scopes]) {
      const { type, scheme, flows, in: place, name: key } = schemes[name];
      if (type === "apiKey") return decodeURIComponent(textIn[place](key)) === secrets.OPENAPI_KEY;
      if (/basic/i.test(scheme)) return headers.authorization === basic;
      if (!flows?.clientCredentials) return headers.authorization === `Bearer ${secrets.OPENAPI_TOKEN}`;
      return headers.authorization === `Bearer issued.${btoa(scopes.join(" "))}`;
    }
    const met = operation.security.filter((way) => Object.entries(way).every(holds));
    if (operation.security.length > 0 && met.length === 0) throw new Error("the credentials are wrong");
    const keys = met.flatMap(Object.keys).map((name) => schemes[name]);
    for (const { in: place, name } of keys) if (place === "query") query.delete(name);

    const parameters = {};
    for (const parameter of operation.parameters) {
      const { in: place, name, required, schema } = parameter;
      if (keys.some((key) => key.in === place && key.name === name)) continue;
      const value = place === "query" ? fromPairs(query, parameter) : fromText(textIn[place](name), parameter);
      const problem = value === undefined ? required && "is missing" : misfit(schema, value);
      if (problem) throw new Error(`${name} ${problem}`);
      parameters[`${place} ${name}`] = value;
    }
    if (query.size > 0) throw new Error(`${query} is not declared`);

    const understood = { operation: `${method} ${operation.path}`, parameters };
    const contentType = headers["content-type"];
    if (text === "" && !(contentType && /form/.test(contentType))) {
      if (operation.body?.required) throw new Error("the body is missing");
      return understood;
    }
    const isSent = ([declared]) => declared === "*/*" || declared.split(";")[0] === contentType?.split(";")[0];
    const [, media] = Object.entries(operation.body?.content ?? {}).find(isSent) ?? [];
    if (!media) throw new Error(`a body of ${contentType} is not taken`);
    const body = await bodyOf(text, contentType, media);
    const problem = misfit(media.schema, body);
    if (problem) throw new Error(`the body's ${problem}`);
    return { ...understood, body };
  }

  /** What it understood of each request that it took. */
  const seen = [];
  async function answer(request) {
    const [pathname] = request.url.split("?");
    if (pathname === tokenPath) return issueToken(request);
    const fitting = routes.filter(
      ({ operation, pattern }) => operation.method === request.method && pattern.test(pathname),
    );
    if (fitting.length === 0) throw new Error(`there is no ${request.method} ${pathname}`);
    // Paths that differ only in a fragment, or in the names of their parameters, are one to a server.
    const twins = fitting.filter(({ pattern }) => pattern.source === fitting[0].pattern.source);
    const verdicts = await Promise.allSettled(twins.map((route) => judge(route, request)));
    if (verdicts.every(({ status }) => status === "rejected")) throw verdicts[0].reason;
    return { number: seen.push(...verdicts.flatMap(({ value }) => value ?? [])) };
  }
  const { url } = await startTarget(context, (request, response) =>
    answer(request).catch((error) => {
      response.statusCode = 400;
      return { refused: error.message };
    }),
  );
  return { origin: url, server: url + basePath, tokenUrl: url + tokenPath, seen };
}

function issueToken({ headers, body }) {
  const form = new URLSearchParams(body);
  if (headers.authorization !== basic || form.get("grant_type") !== "client_credentials") throw new Error("no client");
  return { access_token: `issued.${btoa(form.get("scope") ?? "")}`, token_type: "Bearer", expires_in: 3600 };
}

import { expect, test } from "vitest";
import { applied, documentsOf, marked } from "../../config.suite.ts";
import { yamlOf } from "../all.ts";

const action = (http) => marked(`kind: Action\nname: a\nhttp:\n${http.replace(/^/gm, "  ")}\n`);
const url = "url: http://orders.internal/v1";

test.each([
  `url: http://orders.internal/shops/{shop-id}/ü?v=1
method: patch
params: { shop-id: "<< input.shop >>" }
query: [status, page-size, in, "true"]
headers: { X-Caller: "<< task.caller >>", X-Version: 2 }
cookies: [lang]
styles: { status: comma }
body: { n: 18446744073709551617 }
encoding: form
auth: [{ type: api_key, header: X-Api-Key, secret: REACH_SECRET_KEY }, { type: basic, username: me, secret: PASS_2 }]
health: { path: /healthz, interval: 10s, timeout: 1s, failures: 2 }
timeout: 1m
maxReplyBytes: 1000`,
  `environments: { test: "http://127.0.0.1:4010", production: ["https://a.internal/v1", "https://[::1]/v1"] }
path: /orders/{id}:cancel
body: null
health: {}
auth: { type: oauth2, tokenUrl: { test: /token, production: "https://id.internal/t" }, scopes: [a, "b:c"], secret: ID }`,
])("every field reads the same once it is written back", (http) => {
  const [document] = documentsOf(action(http));
  expect(Object.keys(document.spec.http)).toEqual(expect.arrayContaining(http.match(/^\w+/gm)));
  expect(documentsOf(yamlOf(document))).toEqual([document]);
});

test.each([
  ["method: GET", "needs exactly one of url, endpoints and environments"],
  [`${url}\npath: /a`, 'both "url" and "path"'],
  ["url: orders.internal/v1", 'begin it with "http://"'],
  ["url: file:///etc/hosts", 'begin it with "http://"'],
  ["url: http://{shop}.internal/", "must be written out"],
  ["url: http://orders.internal{rest}", "must be written out"],
  ["url: http://orders.internal:99999", "a port of up to 65535"],
  [`${url}/<< input.id >>`, "write {name} in the path"],
  [`${url}/{id`, "no partner"],
  [`${url}#top`, 'what follows "#"'],
  ["endpoints: []", "is empty"],
  ["endpoints: http://a.internal/{id}", 'in "path"'],
  ["endpoints: http://a.internal\npath: //b.internal/", "a path alone"],
  [`${url}\nhealth: { path: "http:b.internal" }`, "a path alone"],
  [`${url}\nhealth: { path: "/\\\\b.internal" }`, "backslash"],
  [`${url}\nparams: { id: 1 }`, "the path has no {id}"],
  [`${url}\nmethod: GET\nbody: { a: 1 }`, "a GET request has no body"],
  [`${url}\nheaders: [Host]`, "the bridge sets it"],
  [`${url}\nheaders: { "a b": 1 }`, "with no space"],
  [`${url}\nquery: { a: input.a }`, "looks like an expression"],
  [`${url}\nquery: { a: "<< task.reqestId >>" }`, 'did you mean "requestId"'],
  [`${url}\nquery: { a: "<< inptu.a >>" }`, 'did you mean "input"'],
  [`${url}\nheaders: { a: "<< secrets.KEY >>" }`, 'there is no variable "secrets"'],
  [`${url}\nauth: { type: bearer, secret: TEAM__KEY }`, "the name of a secret"],
  [`${url}\nauth: { type: apiKey, secret: KEY }`, "exactly one of header, query and cookie"],
  [`${url}\nauth: [{ type: bearer, secret: A }, { type: basic, secret: B }]`, "the Authorization header"],
  [
    "environments: { a: http://a.internal }\nauth: { type: oauth2, tokenUrl: { b: /t }, secret: A }",
    'the environment "a"',
  ],
])("%j is refused", (http, problem) => {
  expect(applied(action(http)).problems).toEqual([expect.stringContaining(problem)]);
});

test.each([
  "url: http://me:planted@orders.internal/",
  `${url}?api_key=planted`,
  `${url}\nheaders: { Authorization: Bearer planted }`,
  `${url}\nheaders: { X-API-Key: planted }`,
  `${url}\nquery: { access_token: planted }`,
  `${url}\nauth: Bearer planted`,
  `${url}\nauth: { type: bearer, token: planted }`,
  `${url}\nauth: { type: basic, username: me, password: planted }`,
  `${url}\nauth: { type: bearer, secret: sk_live_planted }`,
  `${url}\nauth: { type: bearer, secret: AK7PLANTED2QW4ERT9YUIO }`,
])("the credential in %j is refused with advice, and not repeated", (http) => {
  const { problems } = applied(action(http));
  expect(problems).toEqual([expect.stringContaining("set REACH_SECRET_ORDERS where the bridge runs")]);
  expect(problems[0]).not.toMatch(/planted/i);
});

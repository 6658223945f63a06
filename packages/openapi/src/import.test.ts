import { render } from "@agent-reach/config/expressions";
import { describe, expect, test } from "vitest";
import { fileOf, imported, jsonBody, ref } from "./documents.suite.ts";
import { importActions, listOperations } from "./import.ts";

const one = (operation: object, method = "get") => ({ paths: { "/a": { [method]: operation } } });
const namesOf = (document: object, options = {}) => listOperations(fileOf(document), options).map(({ name }) => name);

describe("names", () => {
  const paths = {
    "/pets": {
      get: { operationId: "listPets", tags: ["Pets"] },
      post: { operationId: "pets/add one", tags: ["Pets"] },
    },
    "/pets/{id}.json": { get: {}, delete: { operationId: "削除*" } },
    "/b": { get: { operationId: "same" }, put: { operationId: "same" }, post: { operationId: "listPets!" } },
  };

  test("come from operationIds or from method and path, whatever the order", () => {
    const names = namesOf({ paths });
    expect(names.slice(0, 4)).toEqual(["shop.listPets", "shop.pets.add-one", "shop.get-pets-by-id-json", "shop.削除"]);
    expect(names.slice(4).join()).toMatch(/^shop.same-(\w{8}),shop.same-(?!\1)\w{8},shop.listPets-\w{8}$/);
    expect(namesOf({ paths: Object.fromEntries(Object.entries(paths).reverse()) }).sort()).toEqual(names.toSorted());
    expect(namesOf({ paths }, { operations: ["PUT /b"] })).toEqual([names[5]]);
  });

  test("take a prefix, or none, and always fit", () => {
    const document = one({ operationId: "é".repeat(500) });
    expect(imported(document, { prefix: "crm.v2." }).action.name).toMatch(/^crm\.v2\.é+$/);
    expect(imported(document, { prefix: "" }).action.name).toMatch(/^é+$/);
    expect(namesOf({ ...one({}), info: { title: "Reach" } })).toEqual(["api.get-a"]);
    for (const prefix of ["reach", "a b", "a*"]) expect(() => namesOf(document, { prefix })).toThrow("the prefix is");
  });

  test("choose operations, as tags do", () => {
    expect(namesOf({ paths }, { tags: ["pets"], operations: ["get-*-json"], except: ["pets/*"] })).toEqual([
      "shop.listPets",
      "shop.get-pets-by-id-json",
    ]);
    expect(() => namesOf({ paths }, { tags: ["Pet"] })).toThrow('matches no operation; did you mean "Pets"?');
    expect(() => imported({ paths }, { except: ["*"] })).toThrow("--except leaves no operation");
  });
});

test("only a method that may be repeated is idempotent", () => {
  const methods = ["get", "head", "options", "put", "delete", "post", "patch"];
  const { actions } = imported({ paths: { "/a": Object.fromEntries(methods.map((method) => [method, {}])) } });
  expect(actions.filter(({ idempotent }) => !idempotent).map(({ http }) => http.method)).toEqual(["POST", "PATCH"]);
});

describe("servers", () => {
  const regional = [
    { url: "https://{region}.example:{port}/", variables: { region: { default: "eu" }, port: { default: 8443 } } },
  ];

  test.each([
    [regional, {}, { url: "https://eu.example:8443/a" }],
    [regional, { serverVariables: { region: "us" } }, { url: "https://us.example:8443/a" }],
    [[{ url: "/v3" }, { url: "https://b.example" }], {}, { url: "https://b.example/a" }],
    [[{ url: "/v3/" }], { servers: ["http://mock:1"] }, { url: "http://mock:1/v3/a" }],
    [[{ url: "shop.example/v3" }], { servers: ["http://mock:1"] }, { url: "http://mock:1/a" }],
    [[{ url: "/v3" }], { servers: ["http://mock:1/v4/"] }, { url: "http://mock:1/v4/a" }],
    [[], { servers: ["http://a", "http://b"] }, { endpoints: ["http://a", "http://b"], path: "/a" }],
    [
      regional,
      { servers: ["test=http://a", "live=http://b"] },
      { environments: { test: ["http://a"], live: ["http://b"] }, path: "/a" },
    ],
  ])("%j with %j", (servers, options, address) => {
    expect(imported({ ...one({}), servers }, options).action.http).toEqual({ method: "GET", ...address });
  });

  test.each([
    [[{ url: "/v3" }], {}, 'its server "/v3" is not a whole HTTP URL; give --server'],
    [[], {}, "it has no server; give --server"],
    [[{ url: "https://{tenant}.example" }], {}, "give --server-variable tenant=VALUE"],
    [regional, { serverVariables: { regoin: "us" } }, 'no variable "regoin"; they have "region", "port"'],
    [regional, { servers: ["localhost:4010"] }, '--server needs a URL that begins with "http://"'],
    [regional, { servers: ["http://a", "test=http://b"] }, "name one in each"],
  ])("%j with %j is refused", (servers, options, message) => {
    expect(() => imported({ ...one({}), servers }, options)).toThrow(message);
  });

  test("an operation's own is used, unless --server replaces them all; and a path never changes the host", () => {
    const paths = { "/a": { get: { servers: [{ url: "https://files.example" }] } }, ".other.example/b": { get: {} } };
    const document = { paths, servers: [{ url: "https://shop.example" }] };
    expect(imported(document).actions.map(({ http }) => http.url)).toEqual([
      "https://files.example/a",
      "https://shop.example/.other.example/b",
    ]);
    expect(imported(document, { servers: ["http://mock"] }).hosts).toEqual(["http://mock"]);
  });
});

describe("credentials", () => {
  const securitySchemes = {
    digest: { type: "http", scheme: "digest" },
    basicAuth: { type: "http", scheme: "Basic" },
    key: { type: "apiKey", in: "query", name: "key" },
    person: { type: "oauth2", flows: { implicit: {} } },
    machine: { type: "oauth2", flows: { clientCredentials: { tokenUrl: "https://shop.example/token" } } },
  };
  const secured = (security: unknown) => ({ ...one({}), security, components: { securitySchemes } });
  const key = { type: "apiKey", query: "key", secret: "SHOP_KEY" };
  const basic = { type: "basic", secret: "SHOP_BASIC_AUTH" };
  const oauth2 = { type: "oauth2", secret: "SHOP_MACHINE", tokenUrl: "https://shop.example/token" };

  test.each([
    [[{ digest: [] }, { basicAuth: [] }, { key: [] }], {}, basic],
    [[{ basicAuth: [] }, { key: [] }], { auth: "key", secrets: ["MINE"] }, { ...key, secret: "MINE" }],
    [[{ basicAuth: [] }, { key: [] }], { secrets: ["key=REACH_SECRET_MINE"] }, { ...key, secret: "MINE" }],
    [[{ basicAuth: [], key: [] }], {}, [basic, key]],
    [[{}, { key: [] }], {}, undefined],
    [[{}, { key: [] }], { secrets: ["MINE"] }, { ...key, secret: "MINE_KEY" }],
    [[{ person: ["read"] }], { tokenUrl: "/t" }, { type: "bearer", secret: "SHOP_PERSON" }],
    [[{ machine: ["read"] }], {}, { ...oauth2, scopes: ["read"] }],
    [[{ machine: [] }], { servers: ["http://mock"] }, { ...oauth2, tokenUrl: "/token" }],
    [[{ machine: [] }], { tokenUrl: "http://mock/t" }, { ...oauth2, tokenUrl: "http://mock/t" }],
    [undefined, { auth: "key" }, { ...key, secret: "SHOP" }],
    [undefined, { auth: "header:X-Key" }, { type: "apiKey", header: "X-Key", secret: "SHOP" }],
    [[{ digest: [] }], { auth: "none" }, undefined],
  ])("%j with %j", (security, options, auth) => {
    expect(imported(secured(security), options).action.http.auth).toEqual(auth);
  });

  test("a secret's value given as its name is refused, and not repeated", () => {
    expect(() => imported(secured([]), { secrets: ["sk-live-123"] })).toThrow(/^(?!.*sk-live).*never its value/);
  });

  test("a --secret that no action would use is refused", () => {
    expect(() => imported(one({}), { secrets: ["SHOP"] })).toThrow("add --auth");
  });

  test("a parameter that carries a credential is noted, and leaves the input once --auth fills it", () => {
    const document = one({ parameters: [{ name: "apiKey", in: "query" }] });
    expect(imported(document).operations[0].notes).toEqual([expect.stringContaining("--auth query:apiKey")]);
    const header = one({ parameters: [{ name: "Authorization", in: "header" }] });
    expect(imported(header).operations[0].notes).toEqual([expect.stringContaining("--auth bearer")]);
    expect(imported(document, { auth: "query:apiKey" }).action.input.properties).toBeUndefined();
  });
});

test("a document's text stays text", () => {
  const text = "${{ task.id }}";
  const type = `application/json; v="${text}"`;
  const operation = {
    operationId: text,
    summary: `${text}\n---\nkind: Policy`,
    parameters: [{ name: "q", in: "query", description: text, schema: { default: text, enum: [text] } }],
    requestBody: { content: { [type]: { schema: { properties: { [text]: {} } } } } },
  };
  const { actions, action } = imported({
    info: { title: "a\nkind: Policy" },
    paths: { "/${{x}}": { post: operation } },
  });
  expect(actions).toHaveLength(1);
  expect(action).toMatchObject({ name: "a-kind-policy.task.id", description: operation.summary });
  expect(action.input.properties.q).toEqual({ description: text, default: text, enum: [text] });
  expect(action.http.url).toBe("https://shop.example/v1/$%7B{x}%7D");
  expect(render(JSON.stringify(action.http.headers), { task: { id: "t" } })).toEqual({ "Content-Type": type });
});

const list = { type: "array", items: {} };

test.each([
  ["post", { requestBody: jsonBody({ $ref: "https://schemas.example/a.json" }) }, "outside the document"],
  ["post", { requestBody: jsonBody({ $ref: "../a.yaml#/A" }) }, "outside the document"],
  ["post", { requestBody: jsonBody(ref("constructor")) }, "not in the document"],
  ["post", { requestBody: { $ref: "#/paths/~1a/post/requestBody" } }, "leads only to references"],
  ["post", { requestBody: { content: { "application/xml": { schema: { type: "object" } } } } }, 'is "application/xml"'],
  ["get", { requestBody: jsonBody({}) }, "never sends with GET"],
  ["trace", {}, "never sends TRACE"],
  ["get", { security: [{ missing: [] }] }, '"missing" is not defined'],
  ["get", { parameters: [{ name: "a", in: "formData" }] }, "which OpenAPI 3 does not have"],
  ["get", { parameters: [{ name: "a", in: "cookie", required: true, schema: list }] }, '"form", exploded'],
  [
    "get",
    { parameters: [{ name: "a", in: "query", required: true, schema: { items: { type: "object" } } }] },
    "list of",
  ],
  ["get", { parameters: [{ name: "${{ task.id }}", in: "query", required: true }] }, "cannot be the name"],
  ["get", { parameters: [{ name: "a b", in: "header", required: true }] }, "cannot be the name"],
  ["get", { servers: [{ url: `https://a.example/${"a".repeat(5000)}` }] }, '"reach apply" would refuse'],
])("%s %j is named with its reason, and the rest import", (method, operation, reason) => {
  const { operations, actions, yaml } = imported({ paths: { "/a": { [method]: operation }, "/b": { get: {} } } });
  expect(operations.map(({ unsupported }) => unsupported)).toEqual([expect.stringContaining(reason), undefined]);
  expect(actions.map(({ name }) => name)).toEqual(["shop.get-b"]);
  expect(yaml).toContain(`# Not imported: ${method.toUpperCase()} /a: `);
});

test("of one operation that is written twice, one is imported", () => {
  const { operations } = imported({ paths: { "/a": { get: {}, GET: {} } } });
  expect(operations.map(({ unsupported }) => unsupported)).toEqual([undefined, expect.stringContaining("its name")]);
});

test("YAML with anchors, merges and older spellings gives the same as clean JSON", () => {
  const text = `openapi: 3.0\r
info: { title: Shop }\r
servers: [{ url: "https://shop.example/v1/" }]\r
x-shared: &query { in: query, required: yes }\r
paths: { /a: { get: { parameters: [{ <<: *query, name: 404, schema: { type: string, enum: [007, 1.0] } }] } } }`;
  const parameter = { in: "query", required: true, name: "404", schema: { type: "string", enum: ["007", "1.0"] } };
  expect(importActions({ name: "api.yaml", text }).yaml).toBe(imported(one({ parameters: [parameter] })).yaml);
});

test("webhooks and paths in other files are named too", () => {
  const document = { paths: { "/a": { $ref: "a.yaml" } }, webhooks: { paid: { post: {} } } };
  expect(() => imported(document)).toThrow(/\* \/a: it refers to "a.yaml".*\nPOST paid: it is a webhook/);
});

test("an optional parameter that cannot be sent is left out, with a note", () => {
  const { action, operations } = imported(one({ parameters: [{ name: "a", in: "cookie", schema: list }] }));
  expect([action.input.properties, operations[0].notes]).toEqual([undefined, [expect.stringContaining("left out")]]);
});

test.each([
  [1001, 0, "1001 documents"],
  [300, 4000, "already pass 1048576 bytes"],
])("%i operations with %i bytes of text each are too many for a namespace", (count, length, measure) => {
  const operationAt = (index) => ({ get: { tags: [`t${index % 2}`], summary: "a".repeat(length) } });
  const paths = Object.fromEntries(Array.from({ length: count }, (_, index) => [`/${index}`, operationAt(index)]));
  expect(() => imported({ paths })).toThrow(new RegExp(`nothing was written.*${measure}.*--tag.*"t1" \\(\\d+\\)`));
});

test.each([
  ['swagger: "2.0"', "is Swagger 2; convert it"],
  ["openapi: 3.2.0", 'is OpenAPI "3.2.0"; give version 3.0 or 3.1'],
  ["asyncapi: 3.0.0", "is AsyncAPI"],
  ['{"info":{},"item":[]}', "is a Postman collection"],
  ["kind: Action\n---\nkind: Action", 'use "reach apply"'],
  ["<!doctype html>", "is HTML or XML"],
  ["\n", "is empty"],
  ["404: Not Found", 'it has no "openapi" field'],
  ["openapi: 3.1.0\n---\nopenapi: 3.1.0", "holds 2 documents"],
  ["openapi: 3.0\npaths: {}", 'has no operation under "paths"'],
  ["openapi: 3.1.0\npaths:\n\t/a: {}", "api:3:1: this line is indented with a tab"],
  ['{"openapi": "3.1.0",\n"paths": {', "api:2:"],
])("%j gets a clear message", (text, message) => {
  expect(() => importActions({ name: "api", text })).toThrow(message);
});

// The routes of the HTTP port. Those of the API come with what /openapi.json says of them. What lies under /mcp and
// /a2a is those protocols' own, and their conformance kits check it.
import { readFileSync } from "node:fs";
import { createApp } from "../../services/gateway/src/app.ts";
import { documentOf } from "../../services/gateway/src/openapi/document.ts";
import { statuses } from "../../services/gateway/src/problem.ts";
import { readGatewaySettings } from "../../services/gateway/src/settings.ts";

/** The document has a route for each capability, in place of the one that calls any. */
const anyCapability = { name: "CAPABILITY", examples: [] };

export const openApiDocument = () => JSON.parse(JSON.stringify(documentOf([anyCapability], { authenticates: false })));

export function httpSnapshot() {
  const { routes } = createApp({ settings: readGatewaySettings({}, { local: true }) });
  const probes = readFileSync("packages/mesh/src/monitoring/routes.ts", "utf8").match(/(?<=")\/\w+(?=",)/g);
  const served = [...routes.map(({ method, path }) => `${method} ${path}`), ...probes.map((path) => `GET ${path}`)];
  return [
    "",
    ...[...new Set(served)]
      .filter((route) => route !== "ALL /*")
      .map((route) => `serves ${route}`)
      .sort(),
    "",
    ...Object.entries(statuses).map(([reason, status]) => `${reason} has the status ${status}`),
    ...describeDocument(openApiDocument()),
  ];
}

export function describeDocument({ paths, webhooks, components }) {
  const operations = [
    ...Object.entries(paths),
    ...Object.entries(webhooks).map(([name, methods]) => [`webhook ${name}`, methods]),
  ].flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, one]) => [`${method.toUpperCase()} ${path}`, one]),
  );
  const byName = ([a], [b]) => a.localeCompare(b, "en");
  return [
    ...operations.sort(byName).flatMap(([route, operation]) => ["", ...describeOperation(route, operation)]),
    "",
    ...Object.values(components.parameters).flatMap(({ name, schema }) => describeSchema(`header ${name}`, schema)),
    ...Object.entries(components.schemas)
      .sort(byName)
      .flatMap(([name, schema]) => ["", ...describeSchema(name, schema)]),
  ];
}

const lastPart = (reference) => reference.split("/").at(-1);

function describeOperation(route, { operationId, parameters, requestBody, responses }) {
  const needed = parameters.flatMap(({ name, required }) => (required ? name : []));
  const describeContent = (start, content, sent) =>
    Object.entries(content).flatMap(([type, { schema }]) => describeSchema(`${start} ${type}`, schema, { sent }));
  return [
    `${route} is ${operationId}`,
    `${route} needs ${[...needed, ...(requestBody?.required ? ["a body"] : [])].join(", ") || "nothing"}`,
    ...parameters.flatMap(({ $ref, in: place, name, schema }) =>
      $ref ? `${route} header ${lastPart($ref)}` : describeSchema(`${route} ${place} ${name}`, schema),
    ),
    ...describeContent(`${route} body`, requestBody?.content ?? {}, !route.includes("webhook ")),
    ...Object.entries(responses).flatMap(([status, { $ref, content }]) => {
      if ($ref) return [];
      return content ? describeContent(`${route} ${status}`, content) : `${route} ${status}`;
    }),
  ];
}

/** `sent` is for what clients send, as a closed object always is: there, a new required member is a break. */
function describeSchema(start, schema, { sent = false, always = false } = {}) {
  if (typeof schema === "boolean") return [`${start}: ${schema ? "any" : "none"}`];
  const {
    $ref,
    type,
    enum: choices = [],
    properties = {},
    required = [],
    items,
    additionalProperties,
    ...more
  } = schema;
  const { description, examples, oneOf, anyOf, allOf, contentSchema, ...rules } = more;
  const isSent = sent || additionalProperties === false;
  const inner = (path, part, options) => (part ? describeSchema(start + path, part, { sent: isSent, ...options }) : []);
  const kind = $ref ? lastPart($ref) : [type ?? "any"].flat().join(" or ");
  const traits = Object.entries(rules).map(([rule, value]) => `${rule} ${JSON.stringify(value)}`);
  return [
    `${start}: ${[kind, ...traits, ...(always ? ["always there"] : [])].join(", ")}`,
    ...choices.map((choice) => `${start} can be ${choice}`),
    ...(isSent && schema.properties ? [`${start} needs ${required.join(", ") || "nothing"}`] : []),
    ...Object.keys(properties)
      .sort()
      .flatMap((name) => inner(`.${name}`, properties[name], { always: !isSent && required.includes(name) })),
    ...inner("[]", items),
    ...inner(".*", additionalProperties),
    ...inner(" as JSON", contentSchema),
    ...(allOf ?? []).flatMap((part) => inner("", part)),
    ...(oneOf ?? anyOf ?? []).flatMap((part, at) => inner(`(${at + 1})`, part)),
  ];
}

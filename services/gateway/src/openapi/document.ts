import { STATUS_CODES } from "node:http";
import { type Reason, reasons } from "@agent-reach/protocol";
import type { CapabilityInfo } from "@agent-reach/sdk";
import { toolName } from "@agent-reach/sdk/tools";
import type { Operation, Schema } from "../api/operation.ts";
import { operations } from "../api/routes.ts";
import { shapes } from "../api/shapes/all.ts";
import { id, name, ref } from "../api/shapes.ts";
import { call, callReplies } from "../api/tasks/start.ts";
import { problemType, statuses } from "../problem.ts";
import { embed } from "./embed.ts";
import { callerHeaders, headerParameters } from "./headers.ts";
import { webhooks } from "./webhooks.ts";

export interface Audience {
  baseUrl: string;
  authenticates: boolean;
  /** If the request named one, which every later request must then name too. */
  namespace: string | undefined;
}

const anyRequest: Reason[] = [
  "INVALID_ARGUMENT",
  "UNAUTHENTICATED",
  "PERMISSION_DENIED",
  "TOO_LARGE",
  "INTERNAL",
  "UNAVAILABLE",
];
/** Any request can meet these too, before it has reached a route. */
const ofTheServer: Record<number, Reason> = { 408: "TIMED_OUT", 431: "TOO_LARGE" };

/** Clients resolve these within a path, however they are written. */
const isDotSegment = ({ name }: CapabilityInfo): boolean => name === "." || name === "..";

const mayBeFile = ({ type, $ref }: Schema = {}): boolean =>
  type === undefined && [undefined, ref("File").$ref].includes($ref);

/** OpenAPI 3.1, with one operation for each of these capabilities in place of the route that calls any. */
export function documentOf(
  capabilities: readonly CapabilityInfo[],
  { baseUrl, authenticates, namespace }: Audience,
): object {
  const schemas = new Map(Object.entries(shapes));
  const paths: Record<string, Record<string, object>> = {};
  const ofCaller = callerHeaders(authenticates, namespace);
  const add = (operation: Operation, particulars: object): void => {
    paths[operation.path] = {
      ...paths[operation.path],
      [operation.method]: { ...described(operation, ofCaller), ...particulars },
    };
  };

  for (const capability of capabilities.filter((one) => !isDotSegment(one))) {
    const { name, version, description, examples, idempotent, inputSchema = true, outputSchema = true } = capability;
    const operationId = toolName(name);
    const [input, output] = [`${operationId}.input`, `${operationId}.output`];
    for (const [key, schema] of [...embed(input, inputSchema), ...embed(output, outputSchema, { hasFiles: true })])
      schemas.set(key, schema);
    const samples = Object.fromEntries(examples.map((value, at) => [`example${at + 1}`, { value }]));
    add(
      {
        ...call,
        path: `/v1/call/${encodeURIComponent(name)}`,
        replies: callReplies(ref(output), mayBeFile(schemas.get(output))),
      },
      {
        operationId,
        tags: ["capabilities"],
        summary: name,
        description: description || undefined,
        requestBody: {
          required: capability.inputSchema !== undefined,
          content: { "application/json": { schema: ref(input), examples: examples.length > 0 ? samples : undefined } },
        },
        "x-reach-capability": { name, version, idempotent },
      },
    );
  }
  // The prefix is reserved, so these ids are no capability's.
  for (const operation of operations)
    if (operation !== call) add(operation, { operationId: `reach__${operation.id}`, tags: ["mesh"] });

  return {
    openapi: "3.1.0",
    info: {
      title: "Agent-Reach",
      version: "1",
      description: "The capabilities that this caller may call, and the mesh's own routes.",
    },
    servers: [{ url: baseUrl }],
    security: authenticates ? [{ token: [] }] : [],
    paths,
    webhooks,
    components: {
      schemas: Object.fromEntries(schemas),
      parameters: headerParameters(namespace),
      responses: Object.fromEntries(
        withServers(Object.values(statuses)).map((status) => [failureName(status), failure(status)]),
      ),
      securitySchemes: authenticates ? { token: { type: "http", scheme: "bearer" } } : undefined,
    },
  };
}

function described(
  { path, summary, query = {}, headers = [], body, replies, fails = [] }: Operation,
  ofCaller: string[],
): object {
  const subject = /\{(\w+)\}/.exec(path)?.[1];
  const failures = [
    ...anyRequest,
    ...fails,
    ...(subject ? (["NOT_FOUND"] as const) : []),
    ...(body ? (["QUEUE_FULL"] as const) : []),
  ];
  return {
    summary,
    parameters: [
      ...(subject ? [{ name: subject, in: "path", required: true, schema: subject === "id" ? id : name }] : []),
      ...Object.entries(query).map(([name, { description, schema, required }]) => ({
        name,
        in: "query",
        description,
        required,
        schema,
      })),
      ...[...headers, ...ofCaller].map((name) => ({ $ref: `#/components/parameters/${name}` })),
    ],
    requestBody: body && { required: body.required, content: { "application/json": { schema: body.schema } } },
    responses: Object.fromEntries([
      ...Object.entries(replies).map(([status, { description, content }]) => [
        status,
        {
          description,
          content: content && Object.fromEntries(Object.entries(content).map(([type, schema]) => [type, { schema }])),
        },
      ]),
      ...withServers(failures.map((reason) => statuses[reason])).map((status) => [
        status,
        { $ref: `#/components/responses/${failureName(status)}` },
      ]),
    ]),
  };
}

function withServers(own: number[]): number[] {
  return [...own, ...Object.keys(ofTheServer).map(Number)];
}

function failureName(status: number): string {
  return (STATUS_CODES[status] as string).replaceAll(" ", "");
}

function failure(status: number): object {
  const description = ofTheServer[status] ?? reasons.filter((reason) => statuses[reason] === status).join(", ");
  return { description: `Usually ${description}.`, content: { [problemType]: { schema: ref("Problem") } } };
}

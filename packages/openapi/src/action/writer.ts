import { isTrue, type Members, membersOf, present, proseOf, textOf } from "../document/data.ts";
import type { Operation } from "../document/operations.ts";
import type { ImportOptions } from "../options.ts";
import { bundle } from "../schemas/bundle.ts";
import { SchemaGraph } from "../schemas/graph.ts";
import { attempt, Unsupported } from "../unsupported.ts";
import { commentOf, yamlOf } from "../yaml.ts";
import { type Auth, Credentials } from "./credentials.ts";
import { acceptOf, outputOf, repliesOf } from "./replies.ts";
import { requestOf } from "./request.ts";
import { type Endpoint, endpointFinder } from "./servers.ts";

export interface WrittenAction {
  yaml: string;
  endpoints: Endpoint[];
  auths: Auth[];
  /** On what it lacks of the operation. */
  notes: string[];
}

const maxDescriptionBytes = 4096;
const idempotentMethods = new Set(["GET", "HEAD", "OPTIONS", "PUT", "DELETE"]);

/** Writes the actions of one document. */
export class ActionWriter {
  readonly #root: Members;
  readonly #endpointsOf: (operation: Operation) => Endpoint[];
  readonly #credentials: Credentials;
  readonly #requests: SchemaGraph;
  readonly #replies: SchemaGraph | undefined;

  constructor(root: Members, operations: readonly Operation[], prefix: string, options: ImportOptions) {
    this.#root = root;
    this.#endpointsOf = endpointFinder(operations, options);
    this.#credentials = new Credentials(root, prefix || (textOf(membersOf(root.info).title) ?? ""), options);
    this.#requests = new SchemaGraph(root, "request");
    this.#replies = options.outputSchemas ? new SchemaGraph(root, "reply") : undefined;
  }

  /** Throws `Unsupported`. */
  write(operation: Operation, name: string): WrittenAction {
    const { method, obstacle } = operation;
    if (obstacle) throw new Unsupported(obstacle);
    if (method === "TRACE") throw new Unsupported("the bridge never sends TRACE, whose reply repeats the credentials");
    const endpoints = this.#endpointsOf(operation);
    const auths = this.#credentials.of(operation);
    // A request can be made without knowing its replies.
    const described = attempt(() => repliesOf(this.#root, operation));
    const replies = described instanceof Unsupported ? [] : described;
    const { input, path, fields, notes } = requestOf(this.#root, operation, auths, acceptOf(replies));

    const schemaOf = (what: string, graph: SchemaGraph, source: unknown): Members => {
      const { schema, isCut } = bundle(graph, source);
      if (isCut) notes.push(`its ${what} schema is too large to keep whole, so the farthest parts give only a type`);
      return schema;
    };
    const [graph, source] = [this.#replies, outputOf(replies)];
    const output = graph && source !== undefined ? attempt(() => schemaOf("output", graph, source)) : undefined;
    if (output instanceof Unsupported) notes.push(`it has no output schema, since ${output.message}`);
    const action = present({
      kind: "Action",
      name,
      description: descriptionOf(operation),
      input: schemaOf("input", this.#requests, input),
      output: output instanceof Unsupported ? undefined : output,
      idempotent: idempotentMethods.has(method),
      http: present({ method, ...addressOf(endpoints, path), ...fields, auth: auths.length > 1 ? auths : auths[0] }),
    });
    const comments = notes.map((note) => commentOf(`Note: ${note}.`));
    return { yaml: comments.join("") + yamlOf(action), endpoints, auths, notes };
  }
}

function descriptionOf({ method, path, fields: { summary, description, deprecated } }: Operation): string | undefined {
  const paragraphs = new Set([summary, description].flatMap((text) => proseOf(text, maxDescriptionBytes) ?? []));
  const text = [...paragraphs].join("\n\n") || `${method} ${path}`;
  return proseOf(isTrue(deprecated) ? `Deprecated. ${text}` : text, maxDescriptionBytes);
}

function addressOf(endpoints: readonly Endpoint[], path: string): Members {
  const basesIn = (environment: string | undefined): string[] =>
    endpoints.filter((each) => each.environment === environment).map(({ base }) => base);
  const bases = basesIn(undefined);
  if (bases.length > 0) return bases.length === 1 ? { url: bases[0] + path } : { endpoints: bases, path };
  return {
    environments: Object.fromEntries(endpoints.map(({ environment }) => [environment, basesIn(environment)])),
    path,
  };
}

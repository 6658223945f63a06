// What the rest of the bridge sees of HTTP. Nothing that crosses this line holds a secret.

import type { Scope } from "@agent-reach/config/expressions";
import type { HttpSpec, RequestSpec } from "@agent-reach/config/http";
import type { Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";

export interface HttpSettings {
  /** Only its `REACH_SECRET_*` are read. */
  env: Readonly<Record<string, string | undefined>>;
  /** Chooses among an action's `environments`. */
  environment?: string | undefined;
  /** With authentication on, a secret belongs to one namespace. */
  authenticated: boolean;
  /** All that any action may name: `host`, `host:port` or `*.domain`. By default, any. */
  allowedHosts?: readonly string[] | undefined;
  /** Told when an endpoint is taken out, and when it comes back. */
  log?: { warn(fields: object, message: string): void; info(fields: object, message: string): void } | undefined;
}

export interface HttpAction {
  namespace: string;
  name: string;
  /** Whether a request that may have arrived can be sent again. */
  idempotent: boolean;
  http: HttpSpec;
  /** As text. A field that it declares and does not require may be absent where a template names it. */
  inputSchema?: string | undefined;
}

/** A handler's `Task` is one. */
export interface CallingTask
  extends Pick<Task, "id" | "requestId" | "traceId" | "caller" | "labels" | "signal" | "progress"> {
  readonly traceContext?: Task["traceContext"];
  readonly orderingKey?: string | undefined;
  readonly sequence?: number | undefined;
}

export interface Call {
  input: JsonText;
  task: CallingTask;
  /** Variables for the templates, beside `input` and `task`. */
  scope?: Scope | undefined;
  /** Sent as they are, unless the file gives a header of the same name. */
  headers?: Readonly<Record<string, string>> | undefined;
}

/** A further request, by default a GET, with the action's credentials and bounds. It is taken as safe to repeat. */
export interface FollowUp extends Call {
  /** The `url` of the earlier reply. The request goes to the same endpoint. */
  after: string;
  /** A URL that the target gave, which may be relative to `after`. It is refused unless it has the same origin. */
  location?: string | undefined;
  /** Its `path`, used where there is no `location`, follows the endpoint. */
  request?: RequestSpec | undefined;
}

export interface Reply {
  /** From 200 to 299. */
  status: number;
  /** By lower-case name. */
  headers: Readonly<Record<string, string>>;
  /** JSON as it came, text as a string, null for nothing, bytes as an attachment, and a stream's events as a list. */
  body: JsonText;
  /** What was asked, without its query. It can be recorded, for a follow-up from another process. */
  url: string;
}

/** Both requests reject with an `HttpFailure`, or with the reason of the task's signal. */
export interface HttpTarget {
  send(call: Call): Promise<Reply>;
  follow(followUp: FollowUp): Promise<Reply>;
  /** Gives up its share of the endpoints' checks. Requests under way still end. */
  close(): void;
}

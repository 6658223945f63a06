import type { RequestHeader, Schema } from "../api/operation.ts";
import { name, ref } from "../api/shapes.ts";

const headers: Record<RequestHeader | "Reach-Namespace" | "Reach-Identity", [description: string, schema: Schema]> = {
  "Reach-Options": [
    "The task's options, as a JSON object. It may be percent-encoded as a whole.",
    {
      type: "string",
      contentMediaType: "application/json",
      contentSchema: ref("TaskOptions"),
      examples: ['{"priority":"high"}'],
    },
  ],
  "Idempotency-Key": ["The same request with the same key gets the first one's outcome.", name],
  Prefer: [
    "With `wait=N`, the answer is 202 if the task has not ended after N seconds.",
    { type: "string", examples: ["wait=30"] },
  ],
  "Last-Event-ID": ["The id of the last event that was seen.", { type: "string", pattern: "^[0-9]{1,15}$" }],
  traceparent: [
    "The caller's span, by W3C Trace Context. The task joins its trace. One that is malformed is ignored.",
    { type: "string", examples: ["00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"] },
  ],
  tracestate: ["Passed on with `traceparent`.", { type: "string" }],
  "Reach-Namespace": ["Percent-encoded. By default `default`.", name],
  "Reach-Identity": ["The caller's name, percent-encoded. By default `anonymous`.", name],
};

/** A token says both who its holder is and where, but the admin's holds in any namespace that is named. */
export function callerHeaders(authenticates: boolean, namespace: string | undefined): string[] {
  if (!authenticates) return ["Reach-Namespace", "Reach-Identity"];
  return namespace === undefined ? [] : ["Reach-Namespace"];
}

/** The document's `components.parameters`. */
export function headerParameters(namespace: string | undefined): Record<string, object> {
  const parameters = Object.fromEntries(
    Object.entries(headers).map(([name, [description, schema]]) => [name, { name, in: "header", description, schema }]),
  );
  if (namespace === undefined) return parameters;
  const only = encodeURIComponent(namespace);
  const fixed = { required: true, schema: { type: "string", enum: [only], default: only } };
  return { ...parameters, "Reach-Namespace": { ...parameters["Reach-Namespace"], ...fixed } };
}

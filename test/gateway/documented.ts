import { compileSchema } from "@agent-reach/protocol";
import { expect } from "vitest";
import { jsonOf } from "./client.ts";

/** The document lets replies gain members. Here one that it does not list is a fault. */
const closing = (key, value) =>
  key !== "properties" && value?.type === "object" && value.properties
    ? { additionalProperties: false, ...value }
    : value;

/** Gives a `fetch` of a route's body, which fails unless /openapi.json lists the status and describes all of the body. */
export async function checkerOf(fetch) {
  const { paths, components } = await jsonOf(fetch("/openapi.json"));
  return async (template: string, id = "", init: RequestInit = {}, query = "") => {
    const response = await fetch(template.replace(/\{\w+\}/, id) + query, init);
    const listed = paths[template][init.method?.toLowerCase() ?? "get"].responses[response.status];
    const { content } = listed.$ref ? components.responses[listed.$ref.split("/").at(-1)] : listed;
    if (!content) return response.status;
    const { schema } = content[response.headers.get("content-type")];
    const body = await response.json();
    expect(compileSchema(template, JSON.stringify({ ...schema, components }, closing))(body, template)).toBeUndefined();
    return body;
  };
}

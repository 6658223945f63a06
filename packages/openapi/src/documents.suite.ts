// Small documents for the tests, and what is imported from them as `reach apply` reads it.
import { readFiles } from "@agent-reach/config";
import { compileSchema } from "@agent-reach/protocol";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { importActions } from "./import.ts";

export const fileOf = (fields: object) => ({
  name: "api.json",
  text: JSON.stringify({
    openapi: "3.0.3",
    info: { title: "Shop" },
    servers: [{ url: "https://shop.example/v1" }],
    ...fields,
  }),
});

export function imported(fields: object, options = {}) {
  const result = importActions(fileOf(fields), options);
  expect(readFiles([{ name: "actions.yaml", text: result.yaml }]).problems).toEqual([]);
  const actions = parseAllDocuments(result.yaml).map((document) => document.toJS());
  return { ...result, actions, action: actions[0] };
}

export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
export const jsonBody = (schema: unknown) => ({ required: true, content: { "application/json": { schema } } });

/** The schema of an action's body, and whether the mesh's validator takes a value for it. */
export function bodySchema(schema: unknown, schemas = {}) {
  const paths = { "/a": { post: { requestBody: jsonBody(schema) } } };
  const { action, operations, yaml } = imported({ paths, components: { schemas } });
  const check = compileSchema("input", JSON.stringify(action.input));
  const takes = (body: unknown) => check({ body }, "input") === undefined;
  return { schema: action.input.properties.body, takes, notes: operations[0].notes, yaml };
}

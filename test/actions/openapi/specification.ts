// An OpenAPI document as the mock and its caller read it. None of it comes from the importer, which they judge.
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

const methods = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

export function specificationOf(document) {
  const ajv = addFormats(new Ajv2020({ strict: false, logger: false, validateSchema: false, unicodeRegExp: false }));
  ajv.addSchema(asJsonSchema({ paths: document.paths, components: document.components }), "document");

  function follow(value) {
    if (typeof value?.$ref !== "string") return value;
    const steps = decodeURIComponent(value.$ref).split("/").slice(1);
    return follow(steps.reduce((at, step) => at[step.replaceAll("~1", "/").replaceAll("~0", "~")], document));
  }

  /** With `nullable`, `readOnly` and the boolean bounds of 3.0 in the words of JSON Schema. */
  function asJsonSchema(value) {
    if (Array.isArray(value)) return value.map(asJsonSchema);
    if (typeof value !== "object" || value === null) return value;
    const schema = Object.fromEntries(Object.entries(value).map(([key, each]) => [key, asJsonSchema(each)]));
    if (typeof schema.$ref === "string") schema.$ref = `document${schema.$ref}`;
    if (typeof schema.$schema === "string") delete schema.$schema;
    for (const [exclusive, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ]) {
      if (typeof schema[exclusive] === "boolean") schema[exclusive] = schema[exclusive] ? schema[bound] : undefined;
    }
    // A discriminator tells apart alternatives that overlap.
    if (schema.discriminator && schema.oneOf) [schema.anyOf, schema.oneOf] = [schema.oneOf, undefined];
    if (typeof schema.required === "boolean") delete schema.required;
    if (Array.isArray(schema.required)) {
      schema.required = schema.required.filter((name) => !follow(value.properties?.[name])?.readOnly);
    }
    if (typeof schema.nullable === "boolean" && !schema.type) delete schema.nullable;
    return schema;
  }

  /** A schema with what it is made of, and one of its alternatives, as one. */
  function flat(given, choice = 0, depth = 0) {
    const { allOf = [], oneOf, anyOf, ...own } = follow(given) ?? {};
    const alternatives = oneOf ?? anyOf ?? [];
    const parts = depth > 4 ? [] : [...allOf, alternatives[choice % alternatives.length] ?? {}];
    const all = [...parts.map((part) => flat(part, choice, depth + 1)), own];
    const merged = Object.assign({}, ...all.map(({ declared }) => declared ?? {}), own);
    const properties = Object.assign({}, ...all.map((each) => each.properties));
    const implied = merged.properties ? "object" : merged.items ? "array" : "string";
    const type = [merged.type].flat().find((name) => name !== "null") ?? (merged.type ? "null" : implied);
    return {
      ...merged,
      declared: merged,
      type,
      properties,
      required: all.flatMap(({ required }) => (Array.isArray(required) ? required : [])),
    };
  }

  const checks = new Map();
  /** What is wrong with the value, if anything. */
  function misfit(schema, value) {
    const key = JSON.stringify(schema ?? {});
    if (!checks.has(key)) checks.set(key, ajv.compile(asJsonSchema(schema ?? {})));
    return checks.get(key)(value) ? undefined : ajv.errorsText(checks.get(key).errors);
  }

  const operations = Object.entries(document.paths ?? {}).flatMap(([path, given]) => {
    const item = follow(given);
    return methods.flatMap((method) => {
      const operation = item[method];
      if (!operation) return [];
      const all = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map(follow);
      const parameters = [...new Map(all.map((each) => [`${each.in} ${each.name}`, each])).values()]
        .filter((each) => !(each.in === "header" && /^(accept|content-type|authorization)$/i.test(each.name)))
        .map((each) => ({ ...each, schema: each.schema ?? Object.values(each.content ?? {})[0]?.schema }));
      const security = operation.security ?? document.security ?? [];
      return [{ method: method.toUpperCase(), path, parameters, body: follow(operation.requestBody), security }];
    });
  });

  return { operations, schemes: document.components?.securitySchemes ?? {}, flat, misfit };
}

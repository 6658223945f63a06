// Values that a document allows, for its operations.
import fc from "fast-check";

/** Each of its marks means something in a URL, a form or an expression. */
const awkward = "a/b&c=d?e#f+%41${{x}}é";
const formats = {
  date: "2030-01-31",
  "date-time": "2030-01-31T09:00:00Z",
  time: "09:00:00Z",
  duration: "P1D",
  email: "finance@example.com",
  uuid: "3f2a6c1e-8b4d-4e7a-9c5f-0d1e2f3a4b5c",
  uri: "https://example.com/a",
  url: "https://example.com/a",
  "uri-reference": "/a",
  hostname: "example.com",
  ipv4: "192.0.2.1",
  ipv6: "2001:db8::1",
  "json-pointer": "/a",
  "relative-json-pointer": "0/a",
  "uri-template": "/{a}",
  byte: "aGk=",
};
const maxDepth = 4;

export function samplerOf({ flat, misfit }) {
  /** Undefined if none is found. With `full`, every optional member is there too, as far as it fits. */
  function sample(given, full: boolean, text: string, depth = 0) {
    const seen = new Set();
    for (const choice of [0, 1, 2]) {
      const schema = flat(given, choice);
      if (seen.size === seen.add(JSON.stringify(schema)).size) break;
      for (const isFull of depth === 0 ? [full, !full] : [full]) {
        const value = guess(given, schema, isFull, text, depth);
        if (value !== undefined && !misfit(given, value)) return value;
      }
    }
  }

  function guess(given, schema, full: boolean, text: string, depth: number) {
    const inner = (each) => sample(each, full, text, depth + 1);
    const isRich = full && depth < maxDepth;
    if ("const" in schema) return schema.const;
    if (schema.enum?.length > 0)
      return schema.enum.findLast((choice) => choice !== null && choice !== "") ?? schema.enum[0];
    if (schema.type === "null" || depth > 3 * maxDepth) return null;
    if (schema.type === "boolean") return full;
    if (schema.type === "integer" || schema.type === "number") {
      const near = [
        7,
        schema.minimum + 1,
        schema.exclusiveMinimum + 1,
        schema.maximum,
        schema.multipleOf * 2,
        schema.example,
      ];
      return near.find((each) => Number.isFinite(each) && !misfit(given, each));
    }
    if (schema.type === "array") {
      const length = Math.min(
        Math.max(schema.minItems ?? 0, depth >= maxDepth ? 0 : full && !schema.uniqueItems ? 2 : 1),
        schema.maxItems ?? 99,
      );
      return Array.from({ length }, (_, index) => sample(schema.items, full, `${text}${index}`, depth + 1));
    }
    if (schema.type === "object") {
      const writable = Object.keys(schema.properties).filter((name) => !flat(schema.properties[name]).readOnly);
      const needed = schema.required.filter((name) => !flat(schema.properties[name]).readOnly);
      const value = Object.fromEntries(needed.map((name) => [name, inner(schema.properties[name])]));
      const fitting = (isRich ? writable : writable.slice(0, depth > 0 || needed.length > 0 ? 0 : 1))
        .map((name) => [name, value[name] ?? inner(schema.properties[name])])
        .filter(([, member]) => member !== undefined);
      const rich = { ...value, ...Object.fromEntries(fitting) };
      return misfit(given, rich) ? value : rich;
    }
    const sized = text.padEnd(schema.minLength ?? 0, "x").slice(0, schema.maxLength);
    const plain = [formats[schema.format], sized, schema.example, schema.default, ...(schema.examples ?? [])];
    const found = plain.find((each) => typeof each === "string" && !misfit(given, each));
    return found ?? (schema.pattern ? matching(schema.pattern).find((each) => !misfit(given, each)) : sized);
  }

  /** Parameters by place and name, and a body, as the mock reports them. Undefined if no value is found for one. */
  return function requestFor({ method, parameters, body }, full: boolean) {
    const wanted = parameters.filter(({ required }) => full || required);
    const values = wanted.map(({ in: place, name, schema }) => {
      // A header holds ASCII alone, and has no way to escape the "=" of a mapping.
      return [`${place} ${name}`, sample(schema, full, place === "header" ? "a/b&c${{x}}" : awkward)];
    });
    const media = Object.entries(body?.content ?? {});
    const [, { schema } = {}] =
      [/json|\*/, /urlencoded/, /form-data/, /./].flatMap((kind) => media.filter(([type]) => kind.test(type)))[0] ?? [];
    const hasBody = media.length > 0 && method !== "GET" && (full || body.required);
    const value = hasBody ? sample(schema, full, awkward) : undefined;
    const lacks = wanted.some(({ required }, index) => required && values[index][1] === undefined);
    return lacks || (hasBody && value === undefined)
      ? undefined
      : { parameters: Object.fromEntries(values), body: value };
  };
}

function matching(pattern: string): string[] {
  try {
    return fc.sample(fc.stringMatching(new RegExp(pattern)), { seed: 1, numRuns: 20 }).filter(Boolean);
  } catch {
    return [];
  }
}

// Reads parameters and bodies back from a request, by the styles that the specification defines.

const delimiters = { spaceDelimited: " ", pipeDelimited: "|" };
const paired = (list) => list.flatMap((key, index) => (index % 2 === 0 ? [[key, list[index + 1]]] : []));

export function wireOf({ flat }) {
  /** Text, or lists and mappings of it, in the types that the schema gives. */
  function typed(schema, value) {
    const { type, items, properties } = flat(schema);
    if (typeof value === "string") return type === "string" ? value : JSON.parse(value);
    if (Array.isArray(value)) return value.map((item) => typed(items, item));
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, typed(properties[key], each)]));
  }

  function split(schema, text, delimiter, explode, decode = (piece) => piece) {
    const { type } = flat(schema);
    if (type !== "array" && type !== "object") return decode(text);
    const pieces = text.split(delimiter);
    if (type === "array") return pieces.map(decode);
    const entries = explode ? pieces.map((piece) => piece.split("=")) : paired(pieces);
    return Object.fromEntries(entries.map((entry) => entry.map(decode)));
  }

  /** Takes the value out of a query or a form, so that what is left over was never declared. */
  function fromPairs(pairs: URLSearchParams, { name, schema, content, style = "form", explode = style === "form" }) {
    const take = (key) => {
      const values = pairs.getAll(key);
      pairs.delete(key);
      return values;
    };
    const { type, properties } = flat(schema);
    if (style === "deepObject" && (type === "object" || type === "array")) {
      const found = {};
      for (const key of new Set([...pairs.keys()].filter((each) => each.startsWith(`${name}[`)))) {
        const steps = [name, ...key.slice(name.length + 1, -1).split("][")];
        for (const text of take(key)) {
          steps.reduce((at, step, index) => {
            const place = step === "" ? at.length : step;
            at[place] ??= index === steps.length - 1 ? text : /^\d*$/.test(steps[index + 1]) ? [] : {};
            return at[place];
          }, found);
        }
      }
      return found[name] && typed(schema, found[name]);
    }
    if (type === "object" && explode && !content) {
      const entries = Object.keys(properties).flatMap((key) => {
        const value = fromPairs(pairs, { name: key, schema: properties[key], content: undefined });
        return value === undefined ? [] : [[key, value]];
      });
      return entries.length > 0 ? Object.fromEntries(entries) : undefined;
    }
    const values = take(name);
    if (values.length === 0) return undefined;
    if (type === "array" && explode && !content) return typed(schema, values);
    if (values.length > 1) throw new Error(`${name} is repeated`);
    return content ? JSON.parse(values[0]) : typed(schema, split(schema, values[0], delimiters[style] ?? ",", false));
  }

  /** A segment of the path, a header or a cookie. */
  function fromText(given: string | undefined, { name, in: place, schema, content, style, explode = false }) {
    if (given === undefined) return undefined;
    const decode = place === "header" ? undefined : decodeURIComponent;
    if (content) return JSON.parse(decode?.(given) ?? given);
    const lead = { label: ".", matrix: `;${name}=` }[style] ?? "";
    if (!given.startsWith(lead)) throw new Error(`${name} lacks its ${lead}`);
    const text = given.slice(lead.length);
    return typed(schema, split(schema, text, explode && lead ? lead : ",", explode, decode));
  }

  async function bodyOf(text: string, contentType: string, { schema, encoding = {} }) {
    if (/json/.test(contentType)) return JSON.parse(text);
    if (!/^(multipart\/form-data|application\/x-www-form-urlencoded)/.test(contentType)) return text;
    const pairs = new URLSearchParams();
    for (const [name, value] of await new Response(text, { headers: { "content-type": contentType } }).formData()) {
      pairs.append(name, typeof value === "string" ? value : await value.text());
    }
    const fields = Object.entries(flat(schema).properties).map(([name, property]) => {
      const { style, explode } = contentType.startsWith("multipart") ? {} : (encoding[name] ?? {});
      const isJson = flat(property).type === "object" && style === undefined && explode === undefined;
      return [name, fromPairs(pairs, { name, schema: property, style, explode, content: isJson })];
    });
    return { ...Object.fromEntries(pairs), ...Object.fromEntries(fields.filter(([, value]) => value !== undefined)) };
  }

  return { fromPairs, fromText, bodyOf };
}

import { dictionary, list } from "../../fields/collections.ts";
import { described, type Field, textOf, type ValueOf } from "../../fields/field.ts";
import { entryOf, mapping, refusing } from "../../fields/mapping.ts";
import { choice, name, text } from "../../fields/scalars.ts";
import { fixedUrlOrPath, maxEnvironments } from "./http-address.ts";
import { adviceOnSecrets } from "./http-auth-names.ts";
import { headerName, token } from "./http-values.ts";

const maxAuths = 8;
const maxScopes = 100;

/** No `__`, which sets a namespace apart in the variable's name. */
export const secretPattern = /^[A-Z][A-Z0-9]*(_[A-Z0-9]+)*$/;
/** Keys in capitals alone, as some clouds give out. */
const keyPattern = /^(?=.*\d.*[A-Z].*\d)[A-Z0-9]{20,}$/;

const secret: Field<string> = {
  read(value, what, report) {
    const given = textOf(value).replace(/^REACH_SECRET_/, "");
    if (given.length <= 128 && secretPattern.test(given) && !keyPattern.test(given)) return given;
    const rule = 'must be the name of a secret, in capitals, digits and single "_", and never its value';
    return report(value.at, `${what} ${rule}; ${adviceOnSecrets}`);
  },
  write: name.write,
  schema: { type: "string", pattern: secretPattern.source },
};

const tokenUrls = dictionary(fixedUrlOrPath, maxEnvironments);

const tokenUrl: Field<string | Record<string, string>> = {
  read: (value, what, report) => (value.type === "mapping" ? tokenUrls : fixedUrlOrPath).read(value, what, report),
  write: (value) => (typeof value === "string" ? fixedUrlOrPath.write(value) : tokenUrls.write(value)),
  schema: { anyOf: [fixedUrlOrPath.schema, tokenUrls.schema] },
};

const refused = refusing(
  ["token", "password", "key", "apiKey", "value", "clientSecret"],
  `is not a field, since a file holds no credential; ${adviceOnSecrets}`,
);

const shared = <Type extends string>(type: Type): { type: Field<Type>; secret: Field<string> } => ({
  type: choice([type]),
  secret: described("NAME, for the variable REACH_SECRET_NAME where the bridge runs.", secret),
});

const types = {
  bearer: mapping(shared("bearer"), { required: ["type", "secret"], refused }),
  basic: mapping(
    { ...shared("basic"), username: described("Without it, the secret is USER:PASSWORD.", text(256)) },
    { required: ["type", "secret"], refused },
  ),
  apiKey: mapping(
    {
      ...shared("apiKey"),
      header: described("The header that carries it.", headerName),
      query: described("The query parameter that carries it.", name),
      cookie: described("The cookie that carries it.", token),
      prefix: described('A word before it in the header, such as "Token".', token),
    },
    {
      required: ["type", "secret"],
      some: { of: ["header", "query", "cookie"], count: "exactly one" },
      together: [["prefix", "header"]],
      refused: { ...refused, in: "is not a field; write it as in header: X-Api-Key, query: key or cookie: session" },
    },
  ),
  oauth2: mapping(
    {
      ...shared("oauth2"),
      tokenUrl: described("A URL, a path on the endpoint's host, or one of those for each environment.", tokenUrl),
      clientId: described("Without it, the secret is ID:SECRET.", text(1024)),
      scopes: described("What the token is asked for.", list(text(1024), maxScopes)),
      audience: described("For the providers that ask for one.", text(1024)),
      clientAuth: described("Where the id and the secret go. By default basic.", choice(["basic", "body"])),
    },
    { required: ["type", "secret", "tokenUrl"], refused },
  ),
};

export type AuthSpec = ValueOf<(typeof types)[keyof typeof types]>;

const typeName = choice(Object.keys(types) as AuthSpec["type"][]);

const one: Field<AuthSpec> = {
  read(value, what, report) {
    const given = entryOf(value, "type");
    if (!given) {
      return report(value.at, `${what} needs a "type" of bearer, basic, apiKey or oauth2; ${adviceOnSecrets}`);
    }
    const type = typeName.read(given.value, "type", report);
    return type && types[type].read(value, what, report);
  },
  write: (value) => (types[value.type] as Field<AuthSpec>).write(value),
  schema: { oneOf: Object.values(types).map(({ schema }) => schema) },
};

const several = list(one, maxAuths);

/** All of them go with each request. */
export const auth: Field<AuthSpec[]> = {
  read(value, what, report) {
    const all = several.read(value, what, report);
    const authorizing = all?.filter((each) => each.type !== "apiKey" || /^authorization$/i.test(each.header ?? ""));
    if ((authorizing?.length ?? 0) <= 1) return all;
    return report(value.at, `more than one item of ${what} would set the Authorization header; keep one`);
  },
  write: (all) => (all.length === 1 ? one.write(all[0] as AuthSpec) : several.write(all)),
  schema: { anyOf: [one.schema, several.schema] },
};

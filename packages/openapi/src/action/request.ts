// An operation's input, and the request that is made of it.
import { quote } from "@agent-reach/protocol";
import { isTrue, type Members, membersOf, present } from "../document/data.ts";
import type { Operation } from "../document/operations.ts";
import { resolved } from "../document/references.ts";
import { attempt, Unsupported } from "../unsupported.ts";
import { type Body, bodyOf } from "./body.ts";
import type { Auth } from "./credentials.ts";
import { expression, fieldOf, literal, optionalFieldOf } from "./expressions.ts";
import {
  fieldSchemaOf,
  listsAuthorization,
  type Parameter,
  type Place,
  parametersOf,
  placeholder,
  type Writing,
  writingOf,
} from "./parameters.ts";
import type { Style } from "./styles.ts";

export interface Request {
  /** A schema whose parts are the document's own. */
  input: Members;
  path: string;
  /** Of the action's `http`. */
  fields: Members;
  /** On what was left out. */
  notes: string[];
}

type Written = Parameter & Writing;

/** The body has a field to itself, so no parameter, today's or a later one, can be taken for a part of it. */
const bodyField = "body";

const keyName = /^(x-)?(api[-_]?key|(access|auth)[-_]?token)$/i;

export function requestOf(root: Members, operation: Operation, auths: Auth[], accept: string | undefined): Request {
  const { method } = operation;
  const notes: string[] = [];
  /** An optional part that cannot be sent does not cost the whole operation. */
  function ifPossible<T>(required: boolean, work: () => T): T | undefined {
    const outcome = attempt(work);
    if (!(outcome instanceof Unsupported)) return outcome;
    if (required) throw outcome;
    notes.push(`${outcome.message}; that is optional, and left out`);
    return undefined;
  }

  const declared = resolved(root, operation.fields.requestBody);
  const hasBody = Object.keys(membersOf(declared.content)).length > 0;
  const isBodyRequired = isTrue(declared.required);
  const allowsBody = method !== "GET" && method !== "HEAD";
  // Many documents do not mark a body as required when it is, so one that cannot be built is never just left out.
  const body = !hasBody
    ? undefined
    : ifPossible(isBodyRequired || allowsBody, () => {
        if (allowsBody) return bodyOf(root, declared.content);
        throw new Unsupported(`it has a body, which the bridge never sends with ${method}`);
      });
  const parameters = parametersOf(root, operation, auths, body ? [bodyField] : []).flatMap((parameter) => {
    return ifPossible(parameter.required, (): Written => ({ ...parameter, ...writingOf(root, parameter) })) ?? [];
  });

  for (const { place, name } of auths.length === 0 ? parameters : []) {
    if (place === "path" || !keyName.test(name)) continue;
    notes.push(
      `callers give ${quote(name)}, which looks like a key; for the bridge to hold it, give --auth ${place}:${name}`,
    );
  }
  if (auths.length === 0 && listsAuthorization(root, operation)) {
    notes.push(
      "it has an Authorization header and no security scheme; to send one, give --auth, such as --auth bearer",
    );
  }

  const fixedHeaders = Object.entries({ Accept: accept, "Content-Type": body?.contentType });
  const within = (place: Place): Written[] => parameters.filter((each) => each.place === place);
  const computed = within("path").flatMap(({ field, template }) => (template ? [[field, template]] : []));
  const sendsInput = ["POST", "PUT", "PATCH"].includes(method);
  const bodySource = isBodyRequired ? fieldOf(bodyField) : optionalFieldOf(bodyField);
  const fields = present({
    params: computed.length > 0 ? Object.fromEntries(computed) : undefined,
    query: valuesOf(within("query")),
    headers: valuesOf(within("header"), fixedHeaders),
    cookies: valuesOf(within("cookie")),
    styles: stylesOf(within("query"), body),
    body: body ? expression(bodySource) : sendsInput ? null : undefined,
    encoding: body?.encoding === "json" ? undefined : body?.encoding,
  });
  const inBody = body ? [{ field: bodyField, required: isBodyRequired, schema: body.schema, declared }] : [];
  return { input: inputOf([...parameters, ...inBody]), path: pathOf(operation.path, within("path")), fields, notes };
}

/** It refuses other fields, since a misspelt filter would otherwise be dropped in silence. */
function inputOf(fields: Pick<Parameter, "field" | "required" | "schema" | "declared">[]): Members {
  const required = fields.filter((each) => each.required).map(({ field }) => field);
  const properties = fields.map(({ field, schema, declared }) => [field, fieldSchemaOf(schema, declared)]);
  const type = required.length > 0 ? "object" : ["object", "null"];
  return { type, required, properties: Object.fromEntries(properties), additionalProperties: false };
}

function valuesOf(parameters: Written[], fixed: [string, string | undefined][] = []): unknown {
  const constants = fixed.flatMap(([name, text]) => (text === undefined ? [] : [[name, literal(text)]]));
  if (constants.length === 0 && parameters.every(({ name, field, template }) => name === field && !template)) {
    return parameters.length > 0 ? parameters.map(({ name }) => name) : undefined;
  }
  const values = parameters.map(({ name, field, template }) => [name, template ?? expression(optionalFieldOf(field))]);
  return Object.fromEntries([...values, ...constants]);
}

function stylesOf(query: Written[], body: Body | undefined): Members | undefined {
  const styles = new Map<string, Style | undefined>(query.map(({ name, style }) => [name, style]));
  for (const [name, style] of body?.styles ?? []) {
    if ((styles.get(name) ?? style) !== style) {
      throw new Unsupported(`${quote(name)} has one style in its query and another in its form, and an action has one`);
    }
    styles.set(name, style);
  }
  const unusual = [...styles].filter(([, style]) => style !== "repeat");
  return unusual.length > 0 ? Object.fromEntries(unusual) : undefined;
}

/** It always begins with "/", so that it cannot run on into the server's host. */
function pathOf(given: string, parameters: Written[]): string {
  // Some documents tell apart two operations on one path by a fragment, which no server sees.
  const pieces = given.replace(/#.*/s, "").replace(/^\/?/, "/").split(placeholder);
  const written = pieces.map((piece, index) => {
    if (index % 2 === 0) return escaped(piece);
    const { lead = "", field } = parameters.find(({ name }) => name === piece) as Written;
    return `${lead}{${field}}`;
  });
  return written.join("");
}

const escaped = (text: string): string =>
  text.replace(/[^\w.~!$&'()*+,;=:@/?%-]+/g, (run) =>
    Buffer.from(run).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );

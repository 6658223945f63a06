// Imports a document, and calls each of its operations through the mesh, against a mock of the same document.
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { importActions } from "@agent-reach/openapi";
import { parse } from "yaml";
import type { Scene } from "../scene.ts";
import { secretFor, startMock } from "./mock.ts";
import { samplerOf } from "./samples.ts";
import { specificationOf } from "./specification.ts";

/** Few enough for a namespace. */
const operationsAtOnce = 150;

const routeOf = ({ method, path }) => `${method} ${path}`;

export async function prepareTrial(scene: Scene, context, path: string) {
  const text = readFileSync(path, "utf8");
  const specification = specificationOf(path.endsWith(".json") ? JSON.parse(text) : parse(text));
  const mock = await startMock(context, specification);
  const schemes = Object.entries(specification.schemes);
  const options = {
    servers: [mock.server],
    secrets: schemes.map(([name, scheme]) => `${name}=${secretFor(scheme)}`),
    tokenUrl: schemes.some(([, { flows }]) => flows?.clientCredentials) ? mock.tokenUrl : undefined,
  };

  async function apply(more = {}) {
    const { yaml, hosts, operations } = importActions({ name: path, text }, { ...options, ...more });
    // Before the bridge hears of any action, since it checks the health of every endpoint.
    const named = [...yaml.matchAll(/^http:\n(?: .*\n)+/gm)].flatMap(([http]) => http.match(/\w+:\/\/[^/\s"]+/g));
    context.expect(new Set([...hosts, ...named])).toEqual(new Set([mock.origin]));
    const { caller } = await scene.namespace(context);
    await caller.config.apply([{ name: "imported.yaml", text: yaml }]);
    return { caller, outcomes: new Map(operations.map((each) => [routeOf(each), each])) };
  }
  return { specification, mock, apply };
}

/** An operation works if the mock takes a least and a fullest call of it, and reads from each just what was given. */
export async function tryDocument(scene: Scene, context, path: string) {
  const { specification, mock, apply } = await prepareTrial(scene, context, path);
  const { operations, schemes } = specification;
  const requestFor = samplerOf(specification);
  const result = { working: 0, unsupported: {}, partial: {}, untried: [], failing: {} };

  async function tryOperation(caller, operation, { name, unsupported, notes }) {
    const route = routeOf(operation);
    if (unsupported) return Object.assign(result.unsupported, { [route]: unsupported });
    const keys = operation.security
      .slice(0, 1)
      .flatMap(Object.keys)
      .map((scheme) => schemes[scheme]);
    const isLeftOut = (each) => notes.some((note) => note.includes(`${each.in} parameter "${each.name}"`));
    const isKey = (each) => keys.some((key) => key.in === each.in && key.name === each.name);
    const parameters = operation.parameters.filter((each) => !isKey(each) && !isLeftOut(each));
    if (operation.parameters.some(isLeftOut)) result.partial[route] = notes;
    const requests = [false, true].map((full) => requestFor({ ...operation, parameters }, full));
    if (requests.includes(undefined)) return result.untried.push(route);
    for (const request of isDeepStrictEqual(...requests) ? requests.slice(1) : requests) {
      const before = mock.seen.length;
      try {
        await caller.call(name, inputOf(operation, request), { maxAttempts: 1 });
        context
          .expect(mock.seen.slice(before).filter((each) => each.operation === route))
          .toContainEqual({ operation: route, ...request });
      } catch ({ message, details, actual, expected }) {
        return Object.assign(result.failing, { [route]: { message, details, actual, expected } });
      }
    }
    result.working++;
  }

  for (let from = 0; from < operations.length; from += operationsAtOnce) {
    const some = operations.slice(from, from + operationsAtOnce);
    const { caller, outcomes } = await apply(some.length < operations.length ? { operations: some.map(routeOf) } : {});
    await Promise.all(some.map((operation) => tryOperation(caller, operation, outcomes.get(routeOf(operation)))));
  }
  return result;
}

/** By the rule in docs/openapi.md. */
function inputOf(operation, { parameters, body }) {
  const places = ["path", "query", "header", "cookie"];
  const inOrder = places.flatMap((place) => operation.parameters.filter((each) => each.in === place));
  const fields = inOrder.map((each) => {
    const isTaken = inOrder.find(({ name }) => name === each.name) !== each || (each.name === "body" && operation.body);
    return [isTaken ? `${each.in}_${each.name}` : each.name, parameters[`${each.in} ${each.name}`]];
  });
  return { ...Object.fromEntries(fields), ...(body !== undefined && { body }) };
}

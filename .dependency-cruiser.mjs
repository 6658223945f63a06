// Which workspace may import which. Tests may import what they like.

/** The workspaces that each package may import. */
const layers = {
  protocol: [],
  sdk: ["protocol"],
  "service-kit": ["protocol"],
  config: ["protocol"],
  openapi: ["protocol", "config"],
  console: ["protocol", "sdk"],
  mcp: ["protocol", "sdk"],
  a2a: ["protocol", "sdk"],
  store: ["protocol"],
  bus: ["protocol"],
  sql: ["protocol"],
};

/** Each server's client library, and the one package that may know it. */
const drivers = { store: "ioredis", bus: "nats", sql: "pg|@electric-sql/pglite" };

const rule = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });

export default {
  forbidden: [
    rule(
      "services-never-import-each-other",
      "Services call each other over gRPC.",
      { path: "^services/([^/]+)/" },
      { path: "^services/", pathNot: "^services/$1/" },
    ),
    rule(
      "only-mesh-composes-services",
      "packages/mesh is the one place that imports services.",
      { path: "^packages/", pathNot: "^packages/mesh/" },
      { path: "^services/" },
    ),
    rule(
      "services-stay-below-composition",
      "A service does not know how it is composed or started.",
      { path: "^services/" },
      { path: "^packages/(mesh|cli)/" },
    ),
    ...Object.entries(layers).map(([name, allowed]) =>
      rule(
        `${name}-keeps-to-its-layer`,
        `packages/${name} may import ${allowed.join(", ") || "no other workspace"}.`,
        { path: `^packages/${name}/` },
        { path: "^packages/", pathNot: `^packages/(${[name, ...allowed].join("|")})/` },
      ),
    ),
    ...Object.entries(drivers).map(([name, libraries]) =>
      rule(
        `drivers-stay-behind-the-${name}-port`,
        `Use the port in packages/${name}.`,
        { pathNot: `^packages/${name}/` },
        { path: `node_modules/(${libraries})/` },
      ),
    ),
    rule(
      "cli-loads-servers-lazily",
      'A command such as "reach call" must start quickly: use import().',
      { path: "^packages/cli/" },
      {
        path: "^packages/(mesh|openapi|mcp|a2a|service-kit|store|bus|sql)/",
        dependencyTypesNot: ["dynamic-import", "type-only"],
      },
    ),
    rule(
      "workspaces-meet-at-their-exports",
      "Import another workspace by its name, not by a relative path.",
      { path: "^((?:packages|services)/[^/]+)/" },
      { pathNot: ["^$1/", "^package\\.json$"], dependencyTypes: ["local"], dependencyTypesNot: ["aliased"] },
    ),
    rule(
      "no-cycles",
      "Move what both need into a third file.",
      {},
      { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    ),
    rule(
      "no-unresolved-imports",
      "An import that is not resolved escapes every other rule.",
      {},
      { couldNotResolve: true },
    ),
  ],
  options: {
    exclude: "^packages/(python|console/dist)/|^(packages|services)/.*\\.(test|suite)\\.ts$",
    doNotFollow: "node_modules",
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "node", "default"] },
  },
};

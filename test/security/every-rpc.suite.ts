// Every RPC that the protos declare, tried by those whom it is not for.
import { Channel, defaultLimits, type Rights, rightNames, serviceKeyOf } from "@agent-reach/protocol";
import { ProjectService } from "@agent-reach/protocol/project";
import { createLog, permissions, route, serveGrpc } from "@agent-reach/service-kit";
import { afterAll, expect, test } from "vitest";
import { areaRights, namedRights } from "../../packages/protocol/src/rights.ts";
import { adminToken, isEmbedded, onOneSet, type Scene } from "./scene.ts";

const generated = import.meta.glob("../../packages/protocol/src/gen/**/*_pb.ts", { eager: true });
const methods = Object.values(generated)
  .flatMap((module) => Object.values(module))
  .flatMap((exported) => (exported.kind === "service" ? exported.methods : []));
const nameOf = (method) => `${method.parent.name}.${method.name}`;
const whoMay = (method) => permissions[method.parent.name]?.[method.name]?.who;
const forClients = methods.filter((method) => whoMay(method) !== "anybody" && whoMay(method) !== "routers");
const forRouters = methods.filter((method) => whoMay(method) === "routers");

/** How a call with an empty request ends, or "answered" at its first response. */
async function attempt(address: string, method, token: string | undefined, namespace: string): Promise<string> {
  const channel = channels.get(address) ?? new Channel("the mesh", address, { token: () => shown });
  channels.set(address, channel);
  const principal = { namespace, identity: "admin" };
  // Each way of calling asks for the token before it first waits.
  shown = token;
  try {
    if (method.methodKind === "unary") await channel.unary(method, {}, { principal });
    else {
      const call = channel.duplex(method, principal);
      call.write({});
      if (method.methodKind === "server_streaming") call.end();
      await new Promise((resolve, reject) => {
        call.on("data", resolve).on("error", (status) => reject(channel.errorOf(status)));
      }).finally(() => call.cancel());
    }
    return "answered";
  } catch (error) {
    return /may not use|is for the namespace/.test(error.message) ? "turned away" : error.reason;
  }
}
const channels = new Map<string, Channel>();
let shown: string | undefined;

async function outcomes(tried, each: (method) => Promise<string>) {
  expect(tried.length).toBeGreaterThan(0);
  return Object.fromEntries(await Promise.all(tried.map(async (method) => [nameOf(method), await each(method)])));
}
const always = (tried, outcome: unknown) => Object.fromEntries(tried.map((method) => [nameOf(method), outcome]));

/** Every right on everything, but for those that would meet one of the needs. */
function allBut(needs: string[]): Rights {
  const meets = (right: string, area: string) =>
    needs.some((need) => need === `${right} ${area}` || (right === "admin" && need.endsWith(` ${area}`)));
  return Object.fromEntries([
    ...namedRights.filter((right) => !needs.includes(right)).map((right) => [right, ["*"]]),
    ...Object.entries(areaRights).map(([right, areas]) => [right, areas.filter((area) => !meets(right, area))]),
  ]);
}
const everything = Object.fromEntries(rightNames.map((right) => [right, ["*"]]));

export function testEveryRpc(scene: Scene) {
  afterAll(() => {
    for (const channel of channels.values()) channel.close();
  });

  test("the table of permissions has a row for every RPC, and for nothing else", () => {
    const rows = Object.entries(permissions).flatMap(([service, rpcs]) =>
      Object.keys(rpcs).map((rpc) => `${service}.${rpc}`),
    );
    expect(rows.sort()).toEqual(methods.map(nameOf).sort());
    const open = methods.filter((method) => ["anybody", "any token"].includes(whoMay(method)));
    expect(open.map(nameOf).sort()).toEqual([
      "Health.Check",
      "Health.Watch",
      "IdentityService.WhoAmI",
      "RouterService.Exchange",
    ]);
  });

  test.concurrent("every RPC refuses no token, a wrong one, a revoked one and another namespace's", async (context) => {
    const [here, there] = [await scene.namespace(context), await scene.namespace(context)];
    const [good, revoked, foreign] = await Promise.all(
      [here, here, there].map(({ admin }) => admin.tokens.create("operator", everything)),
    );
    await here.admin.tokens.revoke(revoked.id);
    const wrong = `${good.token.slice(0, -2)}${good.token.at(-2) === "A" ? "B" : "A"}${good.token.at(-1)}`;
    const using = (token) => outcomes(forClients, (method) => attempt(scene.mesh.urls[0], method, token, here.name));
    for (const token of [undefined, wrong, revoked.token]) {
      expect(await using(token)).toEqual(always(forClients, "UNAUTHENTICATED"));
    }
    expect(await using(foreign.token)).toEqual(always(forClients, "turned away"));
  });

  test.concurrent("every RPC refuses a token that has every right but its own, and admits that one alone", async (context) => {
    const { name, admin } = await scene.namespace(context);
    const made = new Map<string, Promise<{ token: string }>>();
    async function using(method, rights: Rights) {
      const key = JSON.stringify(rights);
      made.set(key, made.get(key) ?? admin.tokens.create("operator", rights));
      return attempt(scene.mesh.urls[0], method, (await made.get(key)).token, name);
    }
    const guarded = forClients.filter((method) => Array.isArray(whoMay(method)));
    expect(await outcomes(guarded, (method) => using(method, allBut(whoMay(method))))).toEqual(
      always(guarded, "turned away"),
    );

    const forTokens = guarded.filter((method) => rightNames.includes(whoMay(method)[0].split(" ")[0]));
    const admitted = await outcomes(forTokens, (method) => {
      const [right, area = "*"] = whoMay(method)[0].split(" ");
      return using(method, { [right]: [area] });
    });
    expect(admitted).toEqual(always(forTokens, expect.not.stringMatching(/turned away|UNAUTHENTICATED|INTERNAL/)));
  });

  test.concurrent("a router offers nobody the RPCs that are for routers", async (context) => {
    const { name } = await scene.namespace(context);
    const answers = await outcomes(forRouters, (method) => attempt(scene.mesh.urls[0], method, adminToken, name));
    expect(Object.values(answers)).not.toContain("answered");
    expect(new Set(Object.values(answers))).toEqual(new Set([await unserved(scene.mesh.urls[0], name)]));
  });

  onOneSet.concurrent("a hub that was not given the admin token refuses a router that was", async (context) => {
    const routes = [route(ProjectService, { listProjects: async () => ({}) })];
    const settings = { limits: { ...defaultLimits, shutdownMs: 100 }, log: createLog("silent"), adminTokens: [] };
    const hub = await serveGrpc({ routes, ready: () => true }, { host: "127.0.0.1", port: 0 }, settings);
    context.onTestFinished(() => hub.stop());
    const using = (key) => attempt(hub.address, ProjectService.method.listProjects, key, "default");
    expect([await using(undefined), await using(serviceKeyOf(adminToken, "router"))]).toEqual([
      "answered",
      "UNAUTHENTICATED",
    ]);
  });

  test
    .skipIf(isEmbedded)
    .concurrent("the registry and the hub answer no client on their own ports, be it the admin", async (context) => {
      const { name, admin } = await scene.namespace(context);
      const { token: good } = await admin.tokens.create("operator", everything);
      const guarded = [...forClients, ...forRouters];
      const refused = new Set<string>();
      for (const address of Object.values(scene.mesh.innerUrls)) {
        const absent = await unserved(address, name);
        for (const token of [undefined, "wrong", good, adminToken]) {
          const answers = await outcomes(guarded, (method) => attempt(address, method, token, name));
          expect(answers).toEqual(always(guarded, expect.toBeOneOf(["UNAUTHENTICATED", absent])));
          for (const [rpc, answer] of Object.entries(answers)) if (answer !== absent) refused.add(rpc);
        }
      }
      expect([...refused]).toEqual(expect.arrayContaining(forRouters.map(nameOf)));
    });
}

/** What a server says to an RPC that it does not have. */
function unserved(address: string, namespace: string): Promise<string> {
  const method = forRouters.find(({ methodKind }) => methodKind === "unary");
  return attempt(address, { ...method, name: "NoSuchRpc" }, undefined, namespace);
}

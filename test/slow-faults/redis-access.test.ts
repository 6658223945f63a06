import { copyFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { redisAccess } from "../../packages/mesh/src/settings.ts";
import { always, put, storeSuite } from "../../packages/store/src/store.suite.ts";
import { startRedisCluster, startRedisSentinel } from "../../scripts/redis-topologies.mjs";
import { allOrNone, startRedis } from "../../scripts/servers.mjs";
import { makeCertificate } from "../support/certificates.ts";
import { documentedUser, makeRedisCertificates, openOn, owned, storeOn } from "../support/redis-scenes.ts";

const password = "hunter/2@#";
const sentinelPassword = "hunter&3";
const login = { REACH_REDIS_USERNAME: "reach", REACH_REDIS_PASSWORD: password };
let certificates: Awaited<ReturnType<typeof makeRedisCertificates>>;
let sentinel: Awaited<ReturnType<typeof startRedisSentinel>>;
let cluster: Awaited<ReturnType<typeof startRedisCluster>>;

beforeAll(async () => {
  certificates = await makeRedisCertificates();
  // With no replicas nothing fails over, however loaded the machine.
  const options = { tls: certificates.tls, password: "root", config: [documentedUser(password)], replicas: 0 };
  [sentinel, cluster] = await allOrNone([
    startRedisSentinel({ ...options, sentinelPassword }),
    startRedisCluster({ ...options, downAfterMs: 60_000 }),
  ]);
});
afterAll(() => Promise.all([sentinel, cluster, certificates].map((one) => one?.stop())));

const accessWith = (env) => ({ access: redisAccess({ ...certificates.settings, ...env }) });
const withLogin = (url) => url.replace("//", `//reach:${encodeURIComponent(password)}@`);

describe("the store under Sentinel, with TLS and credentials in the URL", () => {
  const query = `sentinelPassword=${encodeURIComponent(sentinelPassword)}`;
  storeSuite(() => openOn(`${withLogin(sentinel.url)}/3?${query}`, accessWith({})));

  test("uses the database that the URL names", async () => {
    expect((await sentinel.nodes[0].ask("INFO", "keyspace")).match(/^db\d+/gm)).toEqual(["db3"]);
  });
});

describe("the store on a Cluster, with TLS and credentials in settings", () => {
  storeSuite(() => openOn(cluster.nodes[0].url.replace("://", "+cluster://"), accessWith(login)));

  test("has spread its namespaces over the shards", async () => {
    for (const node of cluster.nodes) expect(await node.ask("DBSIZE")).toBeGreaterThan(0);
  });
});

describe("a start is refused by its cause, and with no password", () => {
  const single = () => sentinel.nodes[0].url;
  const as = (kind, { url }) => url.replace("://", `+${kind}://`);
  const own = { REACH_REDIS_SENTINEL_PASSWORD: sentinelPassword };
  const noPair = { REACH_REDIS_TLS_CERT: "", REACH_REDIS_TLS_KEY: "" };
  const noLogin = { REACH_REDIS_USERNAME: "", REACH_REDIS_PASSWORD: "" };

  test.for([
    ["a wrong password", single, { REACH_REDIS_PASSWORD: "hunter" }, /WRONGPASS.*REACH_REDIS_PASSWORD/],
    ["no password", () => cluster.url, noLogin, /NOAUTH.*REACH_REDIS_PASSWORD/],
    ["no password for the Sentinels", () => sentinel.url, {}, /NOAUTH.*REACH_REDIS_SENTINEL_PASSWORD/],
    ["only the Sentinels' password", () => sentinel.url, { ...own, ...noLogin }, /NOAUTH.*REACH_REDIS_PASSWORD/],
    ["an unknown authority", single, { REACH_REDIS_TLS_CA: "" }, /set REACH_REDIS_TLS_CA/],
    ["another name", single, { REACH_REDIS_TLS_SERVER_NAME: "other.example" }, /set REACH_REDIS_TLS_SERVER_NAME/],
    ["no client certificate", single, noPair, /set REACH_REDIS_TLS_CERT/],
    ["no TLS", () => single().replace("rediss", "redis"), { ...noPair, REACH_REDIS_TLS_CA: "" }, /"rediss"/],
    ["a database that is not there", () => `${single()}/99`, {}, /DB index is out of range/],
    ["an unknown primary", () => `${sentinel.url}x`, own, /knows no primary "reachx"/],
    ["a plain URL of a Cluster's node", () => cluster.nodes[0].url, {}, /a node of a Cluster; .*\+cluster:/],
    ["a Cluster's URL of a single server", () => as("cluster", sentinel.nodes[0]), {}, /a single server/],
    [
      "a plain URL of a Sentinel",
      () => sentinel.sentinels[0].url,
      { ...noLogin, REACH_REDIS_PASSWORD: sentinelPassword },
      /to be a Sentinel; .*\+sentinel:/,
    ],
    [
      "a Sentinel's URL of a single server",
      () => `${as("sentinel", sentinel.nodes[0])}/reach`,
      { REACH_REDIS_SENTINEL_PASSWORD: "root" },
      /a single server/,
    ],
  ])("%s", async ([, url, env, cause]) => {
    const error = await openOn(url(), accessWith({ ...login, ...env })).catch((thrown) => thrown);
    expect(error.message).toMatch(cause);
    expect(error.message).not.toContain("hunter");
  });

  test("a server that repeats the commands which it does not know", async (t) => {
    const { url } = await owned(
      t,
      startRedis({ args: ["--rename-command", "HELLO", "", "--rename-command", "AUTH", ""] }),
    );
    await expect(openOn(withLogin(url))).rejects.toThrow(/^(?!.*hunter).*unknown command/);
  });
});

test("a certificate is checked for the name that is given, and a renewed one is shown at the next dial", async (t) => {
  const { folder, authority } = certificates;
  const pair = await makeCertificate(folder, "renewed", authority);
  const env = { REACH_REDIS_TLS_CERT: pair.cert, REACH_REDIS_TLS_KEY: pair.key };
  const [node] = sentinel.nodes;
  const store = await storeOn(
    t,
    node.url,
    accessWith({ ...login, ...env, REACH_REDIS_TLS_SERVER_NAME: "redis.example" }),
  );
  const write = () => store.commit("n", [always(put("a", 1))]).catch((error) => error.message);
  const redial = () => node.ask("CLIENT", "KILL", "USER", "reach");
  expect(await write()).toEqual([{ applied: true }]);

  const stranger = await makeCertificate(folder, "stranger");
  for (const part of ["cert", "key"]) copyFileSync(stranger[part], pair[part]);
  await expect.poll(() => redial().then(write), { interval: 250 }).toMatch(/REACH_REDIS_TLS_CERT/);
  await makeCertificate(folder, "renewed", authority);
  await expect.poll(write).toEqual([{ applied: true }]);
});

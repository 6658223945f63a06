// The global setup of the `cluster` project: starts each server that no REACH_TEST_*_URL names.
import { allOrNone, startNats, startPostgres, startRedis } from "../../scripts/servers.mjs";

const starters = {
  REACH_TEST_REDIS_URL: startRedis,
  REACH_TEST_NATS_URL: startNats,
  REACH_TEST_POSTGRES_URL: startPostgres,
};

export default async function setup() {
  const servers = await allOrNone(
    Object.entries(starters)
      .filter(([setting]) => !process.env[setting])
      .map(async ([setting, start]) => {
        const server = await start();
        process.env[setting] = server.url;
        return server;
      }),
  );
  return async () => {
    await Promise.all(servers.map((server) => server.stop()));
  };
}

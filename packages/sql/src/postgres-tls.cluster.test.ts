import { readFileSync } from "node:fs";
import { defaultLimits } from "@agent-reach/protocol";
import { sql } from "kysely";
import { afterAll, beforeAll, expect, test } from "vitest";
import { query } from "../../../scripts/postgres-pair.mjs";
import { startPostgres } from "../../../scripts/servers.mjs";
import { makeCertificate } from "../../../test/support/certificates.ts";
import { tempFolder } from "../../../test/support/processes.ts";
import { openPostgres } from "./postgres.ts";

const password = "hunter 2/@ß";
const text = (path?: string) => path && readFileSync(path, "utf8");
const pems = {};
let server: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  const folder = tempFolder();
  pems.ca = await makeCertificate(folder, "ca");
  pems.stranger = await makeCertificate(folder, "stranger");
  pems.holder = await makeCertificate(folder, "holder", pems.ca);
  const own = await makeCertificate(folder, "server", pems.ca, "IP:127.0.0.1");
  const rules = [
    "host all reach all trust",
    "hostssl all secure all scram-sha-256",
    "hostnossl all plain all scram-sha-256",
    "hostssl all holder all cert",
  ];
  server = await startPostgres({
    args: ["-c", "ssl=on", "-c", "ssl_ca_file=ca.crt"],
    files: {
      "server.crt": text(own.cert),
      "server.key": text(own.key),
      "ca.crt": text(pems.ca.cert),
      "pg_hba.conf": rules.join("\n"),
    },
  });
  for (const user of ["secure", "plain", "holder"]) {
    await query(server, `create user ${user} superuser password '${password}'`);
  }
});
afterAll(() => server.stop());

/** Gives "TLS", "plain" or the error's message. `parameters` names certificates as `{ca.cert}`. */
async function outcome(user: string, parameters: string, { ca, pair, host = "127.0.0.1", secret = password } = {}) {
  const search = parameters.replace(/\{(\w+)\.(\w+)\}/g, (_, name, part) => pems[name][part]);
  const url = `postgres://${user}:${encodeURIComponent(secret)}@${host}:${server.port}/postgres?${search}`;
  const tls = (ca || pair) && { ca: text(pems[ca]?.cert), cert: text(pems[pair]?.cert), key: text(pems[pair]?.key) };
  let database: Awaited<ReturnType<typeof openPostgres>> | undefined;
  try {
    database = await openPostgres({ url, tls, mesh: "m", limits: defaultLimits, warn: console.warn });
    const db = await database.migrate("notes", []);
    const { rows } = await sql`select ssl from pg_stat_ssl where pid = pg_backend_pid()`.execute(db);
    return rows[0].ssl ? "TLS" : "plain";
  } catch (error) {
    expect(error.message).not.toMatch(/hunter|PRIVATE/);
    return error.message;
  } finally {
    await database?.close();
  }
}

const untrusted = /set REACH_POSTGRES_TLS_CA to the authority/;

test.each([
  ["reach", "", {}, /^TLS/],
  ["plain", "", {}, /^plain/],
  ["reach", "sslmode=allow", {}, /^plain/],
  ["secure", "sslmode=allow", {}, /^TLS/],
  ["secure", "sslmode=disable", {}, /no encryption.*check sslmode/],
  ["secure", "sslmode=require", {}, /^TLS/],
  ["plain", "sslmode=require", {}, /SSL encryption.*check sslmode/],
  ["secure", "sslmode=require&sslrootcert={stranger.cert}", {}, untrusted],
  ["secure", "sslmode=verify-ca&sslrootcert={ca.cert}", { host: "localhost" }, /^TLS/],
  ["secure", "sslmode=verify-full&sslrootcert={ca.cert}", {}, /^TLS/],
  ["secure", "sslmode=verify-full", {}, untrusted],
  ["secure", "", { ca: "ca" }, /^TLS/],
  ["reach", "", { ca: "stranger" }, untrusted],
  ["secure", "", { ca: "ca", host: "localhost" }, /call it by a name that its certificate has/],
  ["secure", "", { ca: "ca", secret: "hunter3" }, /authentication failed.*check the user and the password/],
  ["secure", "", { ca: "ca", secret: "" }, /check the user and the password/],
  ["holder", "", { ca: "ca", pair: "holder", secret: "" }, /^TLS/],
  ["holder", "sslmode=require&sslcert={holder.cert}&sslkey={holder.key}", { secret: "" }, /^TLS/],
  ["holder", "", { ca: "ca" }, /set REACH_POSTGRES_TLS_CERT/],
  ["holder", "", { ca: "ca", pair: "stranger" }, /set REACH_POSTGRES_TLS_CERT/],
])("the user %s with ?%s and %o: %s", async (user, parameters, options, expected) => {
  expect(await outcome(user, parameters, options)).toMatch(expected);
});

test("a server with no TLS is refused where TLS is required", async () => {
  const url = `${process.env.REACH_TEST_POSTGRES_URL}?sslmode=require`;
  const opening = openPostgres({ url, mesh: "m", limits: defaultLimits, warn: console.warn });
  await expect(opening).rejects.toThrow(/does not support SSL.*turn ssl on/);
});

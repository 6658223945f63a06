import { type Observation, observeVersion } from "@agent-reach/protocol";
import { type Kysely, sql } from "kysely";
import { findPrimaries, type Search } from "./postgres-primary.ts";

const advisedVersion = "15";

export async function examinePostgres(db: Kysely<unknown>, search: Search): Promise<Observation[]> {
  const { rows } = await sql<{ name: string; setting: string }>`
    select name, setting from pg_settings
    where name in ('server_version', 'fsync', 'synchronous_commit', 'synchronous_standby_names')
    union all select 'standbys', count(*)::text from pg_stat_replication`.execute(db);
  const settings = new Map(rows.map(({ name, setting }) => [name, setting]));
  const mustBeOn = (name: string, check: string, risk: string): Observation =>
    settings.get(name) === "off"
      ? { level: "warning", check, message: `${name} is off, so ${risk}`, nextStep: `set "${name} = on"` }
      : { level: "ok", check, message: `${name} is ${settings.get(name)}` };
  return [
    observeVersion(settings.get("server_version")?.split(" ")[0] ?? "unknown", advisedVersion),
    mustBeOn("fsync", "fsync", "a power loss can corrupt the database"),
    mustBeOn("synchronous_commit", "persistence", "a crash can lose the latest entries, history and policies"),
    { check: "failover", ...((await rivalry(search)) ?? replication(settings, search.hosts.length > 1)) },
  ];
}

type Verdict = Omit<Observation, "check">;

async function rivalry(search: Search): Promise<Verdict | undefined> {
  if (search.hosts.length === 1) return undefined;
  const [latest, ...rivals] = await findPrimaries(search);
  if (rivals.length === 0) return undefined;
  const others = rivals.map(({ address }) => address).join(" and ");
  return {
    level: "failure",
    message: `${latest.address} takes writes, and so does ${others}`,
    nextStep: `stop ${others}, and make it a standby of ${latest.address}`,
  };
}

/** It goes by what any user may see, which is how many standbys there are and not how each stands. */
function replication(settings: Map<string, string>, expected: boolean): Verdict {
  const standbys = Number(settings.get("standbys"));
  const awaited =
    settings.get("synchronous_standby_names") !== "" &&
    !["off", "local"].includes(settings.get("synchronous_commit") ?? "");
  if (standbys === 0 && awaited) {
    const nextStep = "start the standby, or empty synchronous_standby_names";
    return { level: "failure", message: "every write waits for a standby, and none follows it", nextStep };
  }
  if (standbys === 0) {
    const message = "no standby follows it";
    return expected ? { level: "warning", message, nextStep: "start the other hosts" } : { level: "ok", message };
  }
  const following = standbys === 1 ? "1 standby follows it" : `${standbys} standbys follow it`;
  if (awaited) return { level: "ok", message: `${following}, synchronously` };
  return {
    level: "warning",
    message: `${following} asynchronously, so a failover can lose the latest entries, history, policies and tokens`,
    nextStep: 'set synchronous_standby_names, with "synchronous_commit = on"',
  };
}

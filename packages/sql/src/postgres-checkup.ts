import { type Observation, observeVersion } from "@agent-reach/protocol";
import { type Kysely, sql } from "kysely";

const advisedVersion = "15";

export async function examinePostgres(db: Kysely<unknown>): Promise<Observation[]> {
  const { rows } = await sql<{ name: string; setting: string }>`
    select name, setting from pg_settings
    where name in ('server_version', 'fsync', 'synchronous_commit', 'transaction_read_only')`.execute(db);
  const settings = new Map(rows.map(({ name, setting }) => [name, setting]));
  const mustBeOn = (name: string, check: string, risk: string): Observation =>
    settings.get(name) === "off"
      ? { level: "warning", check, message: `${name} is off, so ${risk}`, nextStep: `set "${name} = on"` }
      : { level: "ok", check, message: `${name} is ${settings.get(name)}` };
  const observations = [
    observeVersion(settings.get("server_version")?.split(" ")[0] ?? "unknown", advisedVersion),
    mustBeOn("fsync", "fsync", "a power loss can corrupt the database"),
    mustBeOn("synchronous_commit", "persistence", "a crash can lose the latest entries, history and policies"),
  ];
  if (settings.get("transaction_read_only") === "on") {
    const nextStep = "point REACH_POSTGRES_URL at the primary";
    observations.push({ level: "failure", check: "reachable", message: "it is read-only", nextStep });
  }
  return observations;
}

// Finds the server that takes writes, among those of a URL.
import { pause, ReachError } from "@agent-reach/protocol";
import pg from "pg";
import { causeOf, readOnly } from "./connections.ts";
import type { Host } from "./postgres-url.ts";

/** A server that takes writes. */
export interface Primary {
  address: string;
  way: Host["ways"][number];
  /** It rises with each promotion. */
  timeline: number;
}

export interface Search {
  /** Names the database in errors. */
  name: string;
  hosts: Host[];
  timeoutMs: number;
  signal: AbortSignal;
}

/** Once one server takes writes, the others have this long to say that they do too. A silent one delays no more. */
const rivalsMs = 1_000;

const nextSteps: [RegExp, string][] = [
  [/password authentication failed|password must be a/, "check the user and the password in REACH_POSTGRES_URL"],
  [
    /valid client certificate|certificate authentication|alert (unknown ca|\w+ certificate|certificate)/,
    "set REACH_POSTGRES_TLS_CERT and REACH_POSTGRES_TLS_KEY to a certificate that it trusts, for this user",
  ],
  [
    /self.signed|unable to (verify|get)|signature failure/,
    "set REACH_POSTGRES_TLS_CA to the authority that signed its certificate",
  ],
  [/does not match certificate/, "call it by a name that its certificate has, or give sslmode=verify-ca"],
  [/does not support SSL/, "turn ssl on there, or give sslmode=disable and no REACH_POSTGRES_TLS_*"],
  [/pg_hba\.conf/, "check sslmode, and the server's pg_hba.conf"],
  [/read-only/, "name the primary in REACH_POSTGRES_URL, or promote a standby"],
];

/**
 * Every server that takes writes, the latest promoted first, and otherwise in the URL's order. More than one means
 * that an old primary has come back as it was. If there is none, it fails with what each one said.
 */
export async function findPrimaries({ name, hosts, timeoutMs, signal }: Search): Promise<[Primary, ...Primary[]]> {
  const over = new AbortController();
  const end = (): void => over.abort();
  signal.addEventListener("abort", end);
  void pause(timeoutMs, over.signal).then(end);
  const answers = await Promise.all(
    hosts.map(async (host) => {
      const answer = await ask(host, hosts.length > 1, over.signal);
      if (typeof answer !== "string") void pause(rivalsMs, over.signal).then(end);
      return answer;
    }),
  );
  end();
  signal.removeEventListener("abort", end);
  const [first, ...rivals] = answers.filter((it) => typeof it !== "string").sort((a, b) => b.timeline - a.timeline);
  if (first) return [first, ...rivals];
  const causes = answers.map((cause, i) => (hosts.length > 1 ? `${hosts[i]?.address}: ${cause}` : cause)).join("; ");
  const nextStep = nextSteps.find(([pattern]) => pattern.test(causes))?.[1];
  throw new ReachError("UNAVAILABLE", `${name} is unavailable (${causes})${nextStep ? `; ${nextStep}` : ""}`);
}

/** Gives why the server will not do, if it will not. */
async function ask({ address, ways }: Host, hasRivals: boolean, signal: AbortSignal): Promise<Primary | string> {
  const causes = new Set<string>();
  for (const way of ways) {
    if (signal.aborted) return "no answer";
    const client = new pg.Client(way()).on("error", () => {});
    signal.addEventListener("abort", () => client.connection.stream.destroy());
    try {
      await client.connect();
      if ((await client.query("show transaction_read_only")).rows[0].transaction_read_only === "on") return readOnly;
      return { address, way, timeline: hasRivals ? await timelineOf(client) : 0 };
    } catch (error) {
      const cause = signal.aborted ? "no answer" : causeOf(error);
      // A server may have no TLS where that is only preferred.
      if (ways.length === 1 || !cause.includes("does not support SSL")) causes.add(cause);
    } finally {
      void client.end();
    }
  }
  return [...causes].join("; then ");
}

/** A hosted service may withhold these functions. */
async function timelineOf(client: pg.Client): Promise<number> {
  const result = await client.query("select pg_walfile_name(pg_current_wal_lsn()) as file").catch((error) => {
    if (!(error instanceof pg.DatabaseError)) throw error;
  });
  return result ? Number.parseInt(result.rows[0].file.slice(0, 8), 16) : 0;
}

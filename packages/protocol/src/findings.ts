// What "reach doctor" reports, as drivers, services and the SDK all handle it.
import manifest from "../../../package.json" with { type: "json" };
import { type ExamineResponse, Level } from "./gen/agentreach/checkup/v1/checkup_pb.ts";

export interface DoctorFinding {
  /** With a warning the mesh works, but may lose work, or holds some back. */
  level: "ok" | "warning" | "failure";
  /**
   * "reachable", "version", "authentication", "tls", "persistence", "fsync", "eviction", "memory", "pauses", "breakers",
   * "failover", "clock", "canaries", "embedding" or "repairs".
   * A newer mesh may give others.
   */
  check: string;
  /** What was examined, such as "Redis at 10.0.0.5:6379". */
  subject: string;
  message: string;
  /** Absent if the level is "ok". */
  nextStep?: string | undefined;
}

export type Observation = Omit<DoctorFinding, "subject">;

/** A driver, as the doctor sees it. */
export interface Examinable {
  /** Names its server for people, without any password. */
  readonly name: string;
  /** Asks the server for its version and its settings. It fails if the server does not answer. */
  examine(): Promise<Observation[]>;
}

export const releaseVersion: string = manifest.version;

export const levelCodes = { ok: Level.OK, warning: Level.WARNING, failure: Level.FAILURE } as const;

/** A service's answer, led by what its version says. A level that only a newer release knows is a warning. */
export function findingsOf(subject: string, { version, findings }: ExamineResponse): DoctorFinding[] {
  const skew = {
    level: "warning",
    message: `it runs version ${version}, and was asked by version ${releaseVersion}`,
    nextStep: "run one version everywhere, once any upgrade is over",
  } as const;
  return [
    {
      check: "version",
      subject,
      ...(version === releaseVersion ? { level: "ok", message: `version ${version}` } : skew),
    },
    ...findings.map(({ level, check, subject: own, message, nextStep }): DoctorFinding => {
      const named = level === Level.OK ? "ok" : level === Level.FAILURE ? "failure" : "warning";
      return { level: named, check, subject: own || subject, message, nextStep: nextStep || undefined };
    }),
  ];
}

/** A server's version, against the oldest that is advised. */
export function observeVersion(version: string, advised: string): Observation {
  const message = `version ${version}`;
  return version.localeCompare(advised, "en", { numeric: true }) >= 0
    ? { level: "ok", check: "version", message }
    : { level: "warning", check: "version", message, nextStep: `use ${advised} or later in production` };
}

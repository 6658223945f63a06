import { type DoctorFinding, releaseVersion } from "@agent-reach/protocol";
import { examineMesh } from "@agent-reach/sdk/doctor";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { print } from "../output/streams.ts";

const marks = { ok: "ok  ", warning: "WARN", failure: "FAIL" };

export function define(program: Command): void {
  defineClientCommand(program, "doctor", "Check that each part answers, its version, and the stores' settings", [
    "reach doctor",
    "reach doctor --strict --url 127.0.0.1:8478,127.0.0.1:8488",
  ])
    .option("--strict", "exit with 1 on a warning too")
    .action(run);
}

async function run({ url, namespace, json, strict }: ClientFlags & { strict?: boolean }): Promise<void> {
  const findings: DoctorFinding[] = [
    { level: "ok", check: "version", subject: "this command", message: `version ${releaseVersion}` },
    ...(await examineMesh({ url, namespace, identity: "cli" })),
  ];
  const count = (level: DoctorFinding["level"]): number => findings.filter((finding) => finding.level === level).length;
  const [failures, warnings] = [count("failure"), count("warning")];
  const ok = failures === 0 && !(strict && warnings > 0);
  if (!ok) process.exitCode = 1;
  if (json) return printJson({ ok, failures, warnings, findings });
  const lines = findings.flatMap(({ level, subject, message, nextStep }, index) => [
    ...(subject === findings[index - 1]?.subject ? [] : [subject]),
    `  ${marks[level]}  ${message}`,
    ...(nextStep ? [`        next: ${nextStep}`] : []),
  ]);
  await print([...lines.map(printable), "", `${failures} failure(s), ${warnings} warning(s)`].join("\n"));
}

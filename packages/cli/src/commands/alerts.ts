import { hasReason, messageOf, pause } from "@agent-reach/protocol";
import type { Alert, Mesh } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson, printJsonLine } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note, print, warn } from "../output/streams.ts";
import { formatMoment, formatSpan } from "../output/times.ts";
import { stopSignal } from "../stop-signal.ts";
import { withMesh } from "../with-mesh.ts";

const pollMs = 1000;

export function define(program: Command): void {
  defineClientCommand(program, "alerts", "List the alerts that have fired and have not cleared, oldest first", [
    "reach alerts",
    "reach alerts --watch",
  ])
    .option("--watch", "go on, and print each as it fires or clears")
    .action((flags: ClientFlags & { watch?: boolean }) =>
      withMesh(flags, (mesh) => (flags.watch ? watch : list)(mesh, flags)),
    );
}

async function list(mesh: Mesh, { json }: ClientFlags): Promise<void> {
  const alerts = await mesh.alerts();
  if (json) await printJson(alerts);
  else if (alerts.length === 0) note("No alert is open.");
  else await print(alerts.map((alert) => describe(alert)).join("\n\n"));
}

/** It asks for the list, since the notices need a right of their own, and NATS. */
async function watch(mesh: Mesh, { json }: ClientFlags): Promise<void> {
  const stopped = stopSignal();
  let known = new Map<string, Alert>();
  const tell = (status: "firing" | "cleared", alert: Alert): Promise<void> => {
    const clearedAt = status === "cleared" ? new Date() : undefined;
    if (json) return printJsonLine({ status, ...alert, clearedAt });
    return print(clearedAt ? `cleared  ${describeEnd(alert, clearedAt)}` : `firing   ${describe(alert)}`);
  };
  note("Watching for alerts. Press Ctrl-C to stop.");
  for (let answers = true; !stopped.aborted; ) {
    const listed = await mesh.alerts().catch((error: unknown) => {
      if (!hasReason(error, "UNAVAILABLE")) throw error;
      if (answers) warn(`${messageOf(error)}; it will be asked again`);
    });
    answers = listed !== undefined;
    const open = listed ? new Map(listed.map((alert) => [alert.id, alert])) : known;
    for (const [id, alert] of known) if (!open.has(id)) await tell("cleared", alert);
    for (const [id, alert] of open) if (!known.has(id)) await tell("firing", alert);
    known = open;
    await pause(pollMs, stopped);
  }
}

const headingOf = ({ kind, capability }: Alert): string => printable(`${kind}  ${capability}`);

function describe(alert: Alert): string {
  const { firedAt, message, nextStep } = alert;
  return `${headingOf(alert)}  since ${formatMoment(firedAt)}\n  ${printable(message)}\n  Next: ${printable(nextStep)}`;
}

/** One that recovers is listed for a while with its measure within the threshold, and a message that says so. */
function describeEnd(last: Alert, at: Date): string {
  const reason =
    last.value <= last.threshold
      ? printable(last.message)
      : "no recovery was seen, as when it is switched off or its capability is paused or forgotten; a router's log has the cause";
  return `${headingOf(last)}  at ${at.toISOString()}, after ${formatSpan(last.firedAt, at)}\n  ${reason}`;
}

import type { ResumeOutcome } from "@agent-reach/sdk";
import type { ReactNode } from "react";
import { post } from "../mesh/http.ts";
import { useRead } from "../mesh/reading.ts";
import { anyOf, type Lack, useViewer, type Viewer } from "../mesh/rights.ts";
import type { Pause } from "../mesh/wire.ts";
import { Act, type Done } from "./act.tsx";
import { Note } from "./note.tsx";
import { Ago } from "./times.tsx";

type Target = Pause["target"];

export function usePauses(): Pause[] {
  const viewer = useViewer();
  const enabled = !anyOf(viewer.lacksIn("read", "tasks"), viewer.lacksIn("read", "agents"));
  return useRead<{ pauses: Pause[] }>("/pauses", {}, { enabled }).data?.pauses ?? [];
}

export function pauseOf(pauses: Pause[], target: Target): Pause | undefined {
  return pauses.find((pause) => nameOf(pause.target) === nameOf(target));
}

function nameOf(target: Target): string {
  const [[kind, name]] = Object.entries(target) as [[string, unknown]];
  return kind === "everything" ? kind : `the ${kind} ${name}`;
}

function lackFor(viewer: Viewer, target: Target): Lack {
  if ("agent" in target) return viewer.lacksIn("admin", "agents", target.agent);
  return viewer.lacksIn("admin", "tasks", "capability" in target ? target.capability : "**");
}

export function PauseButton({ target }: { target: Target }): ReactNode {
  const paused = pauseOf(usePauses(), target);
  async function run(): Promise<Done> {
    const { stillHeldBy = [] } = await post<Partial<ResumeOutcome>>(
      paused ? "/resume" : "/pause",
      JSON.stringify(target),
    );
    if (!paused) return { title: `Paused ${nameOf(target)}`, more: "What runs goes on, and new tasks wait." };
    const others = stillHeldBy.map((pause) => nameOf(pause.target)).join(", ");
    return { title: `Resumed ${nameOf(target)}`, more: others && `Its work is still held by the pause of ${others}.` };
  }
  return <Act label={paused ? "Resume" : "Pause"} lack={lackFor(useViewer(), target)} run={run} />;
}

/** With `actions`, it has its own button. */
export function PauseNote({ pause, actions }: { pause: Pause | undefined; actions?: boolean }): ReactNode {
  if (!pause) return null;
  return (
    <Note
      tone="warn"
      title={`Paused: ${nameOf(pause.target)}`}
      actions={actions && <PauseButton target={pause.target} />}
    >
      By <bdi>{pause.pausedBy}</bdi>, <Ago at={pause.pausedAt} />. It gets no new work until it is resumed.
    </Note>
  );
}

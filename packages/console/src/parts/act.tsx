import { type ReactNode, useState } from "react";
import { readAgain } from "../mesh/reading.ts";
import type { Lack } from "../mesh/rights.ts";
import { Dialog } from "./dialog.tsx";
import { sentence } from "./format.ts";
import { once } from "./once.ts";
import { toast } from "./toasts.tsx";

/** What to tell the person who did it. */
export interface Done {
  title: string;
  more?: ReactNode;
}

interface ActProps {
  label: string;
  lack: Lack;
  /** For what cannot be taken back: the question, and what will follow. */
  confirm?: [question: string, consequence: string] | undefined;
  primary?: boolean;
  run(): Promise<Done>;
}

/** A button that changes the mesh. It stays where the keyboard can reach it while it is busy or not allowed. */
export function Act({ label, lack, confirm, primary, run }: ActProps): ReactNode {
  const [stage, setStage] = useState<"ready" | "asking" | "busy">("ready");

  async function act(): Promise<void> {
    setStage("busy");
    try {
      toast({ tone: "good", ...(await run()) });
    } catch (error) {
      toast({ tone: "bad", title: `${label} failed`, more: sentence((error as Error).message) });
    }
    setStage("ready");
    readAgain();
  }

  function press(): void {
    if (lack) toast({ tone: "bad", title: "This token may not do that", more: `It takes one made with ${lack}` });
    else if (stage !== "ready") return;
    else if (confirm) setStage("asking");
    else void act();
  }

  const stopAsking = (): void => setStage((now) => (now === "asking" ? "ready" : now));
  return (
    <>
      <button
        type="button"
        className={primary ? "primary" : undefined}
        aria-disabled={!!lack || stage === "busy"}
        title={lack && `It takes a token made with ${lack}`}
        onClick={press}
        {...once}
      >
        {label}
      </button>
      {confirm && stage === "asking" && (
        <Dialog title={confirm[0]} onClose={stopAsking}>
          <p>{confirm[1]}</p>
          <div className="buttons" {...once}>
            <button type="button" onClick={stopAsking}>
              Leave it
            </button>
            <button type="button" className="danger" onClick={() => void act()}>
              {label}
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}

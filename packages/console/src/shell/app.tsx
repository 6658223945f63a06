import { type ReactNode, useMemo } from "react";
import { reasonOf, useRead } from "../mesh/reading.ts";
import { ViewerContext, viewerOf } from "../mesh/rights.ts";
import type { Identity } from "../mesh/wire.ts";
import { Toasts } from "../parts/toasts.tsx";
import { CrashGuard } from "./crash-guard.tsx";
import { Entrance } from "./entrance.tsx";
import { Outage } from "./outage.tsx";
import { usePlace } from "./place.ts";
import { Sidebar } from "./sidebar.tsx";
import { viewAt } from "./views.tsx";

export function App(): ReactNode {
  const whoami = useRead<Identity>("/whoami", {}, { live: false });
  const viewer = useMemo(() => whoami.data && viewerOf(whoami.data), [whoami.data]);
  const place = usePlace();
  if (!viewer || reasonOf(whoami.error) === "UNAUTHENTICATED") return <Entrance whoami={whoami} />;
  return (
    <ViewerContext value={viewer}>
      <div className="shell">
        <button type="button" className="skip" onClick={() => document.querySelector("h1")?.focus()}>
          Skip to the page
        </button>
        <Sidebar />
        <main>
          <Outage />
          <CrashGuard key={place.path}>{viewAt(place)}</CrashGuard>
        </main>
      </div>
      <Toasts />
    </ViewerContext>
  );
}

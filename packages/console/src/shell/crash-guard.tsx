import { Component, type ReactNode } from "react";
import { Note } from "../parts/note.tsx";
import { Page } from "../parts/page.tsx";

/** Keeps the rest of the console usable if one view cannot draw what it was given. */
export class CrashGuard extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown): { error: unknown } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This view failed">
        <Note tone="bad" title={String(this.state.error)}>
          Reload the page. If it fails again, the command <code>reach</code> shows the same in a terminal.
        </Note>
      </Page>
    );
  }
}

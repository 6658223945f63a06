import { type ReactNode, useSyncExternalStore } from "react";
import { Note } from "./note.tsx";

interface Toast {
  tone: "good" | "bad";
  title: string;
  more?: ReactNode;
}

const shownMs = 10_000;
let latest: Toast | undefined;
let redraw = (): void => {};

function show(next: Toast | undefined): void {
  latest = next;
  redraw();
}

/** Tells how an act went, also if its button has gone by then. A failure stays until it is dismissed. */
export function toast(news: Toast): void {
  show(news);
  if (news.tone === "good") setTimeout(() => latest === news && show(undefined), shownMs);
}

// A failure is about the view on which it happened.
addEventListener("hashchange", () => latest?.tone === "bad" && show(undefined));

function subscribe(listener: () => void): () => void {
  redraw = listener;
  return () => {};
}

export function Toasts(): ReactNode {
  const news = useSyncExternalStore(subscribe, () => latest);
  const dismiss = (
    <button type="button" onClick={() => show(undefined)}>
      Dismiss
    </button>
  );
  return (
    <div className="toasts" role="status">
      {news && (
        <Note tone={news.tone} title={news.title} actions={dismiss}>
          {news.more}
        </Note>
      )}
    </div>
  );
}

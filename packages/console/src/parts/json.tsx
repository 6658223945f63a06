import { type ReactNode, useMemo } from "react";
import { whole } from "./format.ts";
import { piecesOf, textOf } from "./json-text.ts";
import { legible } from "./legible.ts";
import { Scroller } from "./scroller.tsx";

const maxShownLength = 30_000;

function kindOf(token: string): string {
  return token.endsWith(":") ? "key" : token.startsWith('"') ? "string" : "literal";
}

export function Json({ label, value }: { label: string; value: unknown }): ReactNode {
  const text = useMemo(() => textOf(value), [value]);
  const pieces = useMemo(() => piecesOf(text.slice(0, maxShownLength)), [text]);
  return (
    <>
      <Scroller label={`${label}, as JSON`} className="code">
        <pre>
          {pieces.map((piece, at) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a piece of text is nothing but its place
            <span key={at} className={at % 2 ? kindOf(piece) : undefined}>
              {piece}
            </span>
          ))}
        </pre>
      </Scroller>
      {text.length > maxShownLength && (
        <div className="pager">
          <span className="muted">
            The first {whole(maxShownLength)} of {whole(text.length)} characters
          </span>
          <button type="button" onClick={() => download(`${label.toLowerCase()}.json`, text)}>
            Download all
          </button>
        </div>
      )}
    </>
  );
}

/** On one line, for a cell. */
export function JsonLine({ value }: { value: unknown }): ReactNode {
  const text = JSON.stringify(value ?? null);
  return <code>{legible(text.length > 200 ? `${text.slice(0, 200)}…` : text)}</code>;
}

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

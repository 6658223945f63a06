import { diffLines } from "diff";
import { type ReactNode, useMemo } from "react";
import { Scroller } from "../../parts/scroller.tsx";

/** Past this, to find what two texts share would hold the page up. */
const maxEditLength = 2000;

export function Diff({ label, before, after }: { label: string; before: string; after: string }): ReactNode {
  const parts = useMemo(
    () =>
      diffLines(before, after, { maxEditLength, ignoreNewlineAtEof: true }) ?? [
        { value: before, removed: true, added: false },
        { value: after, removed: false, added: true },
      ],
    [before, after],
  );
  return (
    <Scroller label={`The changes to ${label}`} className="code diff">
      <pre>
        {parts.map(({ value, added, removed }, at) => {
          const [Part, sign] = added
            ? (["ins", "+"] as const)
            : removed
              ? (["del", "−"] as const)
              : (["span", " "] as const);
          // biome-ignore lint/suspicious/noArrayIndexKey: a piece of text is nothing but its place
          return <Part key={at}>{value.replace(/\n$/, "").replace(/^(?=.)/gm, `${sign} `)}</Part>;
        })}
      </pre>
    </Scroller>
  );
}

import type { ReactNode } from "react";
import { valuesOf } from "./fields.tsx";

/** Goes to whatever has the id that is pasted in. */
export function Opener({ label, hrefOf }: { label: string; hrefOf(id: string): string }): ReactNode {
  return (
    <form className="opener" onSubmit={(event) => location.assign(hrefOf(valuesOf(event).id ?? ""))}>
      <input
        name="id"
        aria-label={label}
        placeholder={label}
        required
        pattern="\s*[\w\-]+\s*"
        title="The whole id. A list shows only its end, and its page has all of it"
        spellCheck={false}
        autoComplete="off"
      />
      <button type="submit">Open</button>
    </form>
  );
}

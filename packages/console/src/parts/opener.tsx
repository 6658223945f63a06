import type { ReactNode } from "react";
import { valuesOf } from "./fields.tsx";

/** Goes to whatever has the id that is pasted in. */
export function Opener({ label, hrefOf }: { label: string; hrefOf(id: string): string }): ReactNode {
  return (
    <form className="opener" onSubmit={(event) => location.assign(hrefOf(valuesOf(event).id ?? ""))}>
      <input name="id" aria-label={label} placeholder={label} required spellCheck={false} autoComplete="off" />
      <button type="submit">Open</button>
    </form>
  );
}

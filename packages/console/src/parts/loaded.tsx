// What a view shows in place of its data: while it loads, when it fails, when there is none and when it is not allowed.
import type { ReactNode } from "react";
import { type Reading, reasonOf } from "../mesh/reading.ts";
import type { Lack } from "../mesh/rights.ts";
import { sentence } from "./format.ts";
import { Note } from "./note.tsx";

const mendFilter = ["The mesh cannot use this", "Change the filter, or check the link."];
const checkLink = ["Not found", "Check the link and the namespace. An id must be whole."];
const failures: Record<string, string[]> = {
  PERMISSION_DENIED: ["This token may not read it", ""],
  NOT_FOUND: checkLink,
  UNKNOWN_CAPABILITY: checkLink,
  INVALID_ARGUMENT: mendFilter,
  TOO_LARGE: mendFilter,
};

interface LoadedProps<Data> {
  read: Reading<Data>;
  /** Of a read that is not made for want of it. */
  lack?: Lack;
  children(data: Data): ReactNode;
}

export function Loaded<Data>({ read, lack, children }: LoadedProps<Data>): ReactNode {
  const { data, error, errorUpdateCount } = read;
  if (lack) return <Forbidden lack={lack} />;
  // A read that has never succeeded forgets its error each time that it is tried again.
  if (data === undefined && errorUpdateCount === 0) {
    return (
      <div className="loading" role="status">
        Loading…
      </div>
    );
  }
  const refusal = failures[reasonOf(error) ?? ""];
  const again = (
    <button type="button" onClick={() => void read.refetch()}>
      Try again
    </button>
  );
  // Of an outage, the page tells once for all its parts.
  if (!refusal && data !== undefined) return children(data);
  const [title, advice] = refusal ?? ["This could not be read", "The console keeps trying."];
  return (
    <Note tone={refusal ? "bad" : "plain"} title={title} actions={again} urgent={!!refusal}>
      {error && sentence(error.message)} {advice}
    </Note>
  );
}

export function Empty({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <b>{title}</b>
      <p>{children}</p>
    </div>
  );
}

export function Forbidden({ lack, children }: { lack: string; children?: ReactNode }): ReactNode {
  return (
    <Empty title="This token may not see this">
      Sign in with one that was made with <code>{lack}</code>. {children}
    </Empty>
  );
}

import type { Examinable } from "@agent-reach/protocol";
import type { Primary } from "./primary.ts";

/** Sends one call. It may be asked again, and is `repeated` if another primary may have applied it. */
export type Send<Reply> = (primary: Primary, repeated: boolean) => Promise<Reply>;

/** Where each namespace's keys are. */
export interface Topology extends Examinable {
  /** The primary of the empty namespace, which has the mesh's own records. It gives the store's time and readiness. */
  readonly home: Primary | undefined;
  /** Fails if the home is not there now. */
  open(): Promise<void>;
  /** Calls for one prefix are applied in order, unless one fails. */
  run<Reply>(prefix: string, kind: "read" | "write", send: Send<Reply>): Promise<Reply>;
  close(): Promise<void>;
}

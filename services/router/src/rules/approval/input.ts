import { fromJson } from "@agent-reach/config/expressions";
import { inlineJsonOf, unpackPayload } from "@agent-reach/protocol";
import type { Change } from "../../task/change.ts";

/** To an expression this is there, and is not null, but any look inside it fails. */
class Unopened {}

/** A task's input as a condition sees it. Routers open no blob, so it throws for an input that is in one. */
export function inputOf(change: Change): unknown {
  const stored = change.readInput();
  if (stored === undefined) throw new Error("the input is not in the store");
  const payload = unpackPayload(stored);
  if (payload.body.case === "blob") throw new Error("the input travels by reference, and routers do not open it");
  const attachments = payload.attachments?.map(({ pointer }) => ({ pointer, value: new Unopened() }));
  return fromJson(inlineJsonOf(payload), attachments);
}

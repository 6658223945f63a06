import { AsyncLocalStorage } from "node:async_hooks";
import type { ActOptions } from "../connection/current-task.ts";

/** The notice whose handler is running. The tasks and notices that the handler starts name it, and so join its chain. */
export interface CurrentNotice {
  namespace: string;
  id: string;
  /** If not, it has nothing to hand down to a task, and naming it would only cost the router a read. */
  inChain: boolean;
}

const storage = new AsyncLocalStorage<CurrentNotice>();

export function currentNotice(namespace: string, options: ActOptions | undefined): CurrentNotice | undefined {
  const notice = storage.getStore();
  return notice?.namespace === namespace && options?.detached !== true ? notice : undefined;
}

export function runOnNotice<T>(notice: CurrentNotice, work: () => T): T {
  return storage.run(notice, work);
}

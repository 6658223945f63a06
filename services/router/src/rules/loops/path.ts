import { quote } from "@agent-reach/protocol";
import type { Link } from "../../task/heritage.ts";

/** Of a longer path, the end is shown, so that a message stays well within an error's size. */
const maxShown = 20;

/** Such as `write → notice "draft.ready" → review → write`. */
export function describePath(path: readonly Link[]): string {
  const names = path
    .slice(-maxShown)
    .map((link) => link.capability ?? (link.topic === undefined ? "a notice" : `notice ${quote(link.topic)}`));
  return (path.length > maxShown ? [`(${path.length - maxShown} more)`, ...names] : names).join(" → ");
}

/** The end of a chain, from the last link for which `restarts` holds. */
export function since(chain: readonly Link[], restarts: (link: Link) => boolean): readonly Link[] {
  const at = chain.findLastIndex(restarts);
  return at > 0 ? chain.slice(at) : chain;
}

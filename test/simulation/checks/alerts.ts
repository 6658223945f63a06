import { decodeEntry } from "../../../services/router/src/notices/notice-log.ts";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";

/** That each does clear, and that its news goes out, is for the search for leaks to see. */
export function alerts({ world, cluster }: Scene): void {
  const must = rule(world, "an alert fires once, and then clears once");
  /** The id of the open one, by kind and capability. */
  const open = new Map<string, string>();
  const fired = new Set<string>();
  cluster.bus.listeners.push((body) => {
    if (!body.includes('"reach.alert.')) return;
    for (const { json } of decodeEntry({ position: 0, body })) {
      const { status, id, kind, capability } = JSON.parse(json) ?? {};
      const name = `${kind} of ${capability}`;
      if (status === "firing") {
        must(!open.has(name) && !fired.has(id), `${name} fires again, as ${id}`);
        open.set(name, id);
        fired.add(id);
      } else if (status === "cleared") {
        must(open.get(name) === id, `${name} clears as ${id}, which is not open`);
        open.delete(name);
      }
    }
  });
}

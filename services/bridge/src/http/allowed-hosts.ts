import { fitsHost } from "@agent-reach/protocol";
import { HttpFailure } from "./failure.ts";

/** `allowed` is the operator's list, of `host`, `host:port` and `*.domain`. */
export function checkHost(url: string, allowed: readonly string[] | undefined): void {
  const { hostname, port, protocol, origin } = new URL(url);
  const names = [hostname, `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  const matches = (entry: string): boolean => names.some((name) => fitsHost(entry, name));
  if (!allowed || allowed.some((entry) => matches(entry.toLowerCase()))) return;
  const message = `${origin} is not among the hosts that actions may reach; an operator can add it to REACH_ACTION_HOSTS`;
  throw new HttpFailure("HOST_NOT_ALLOWED", message, { outcome: "unsent", passing: false });
}

/** The path and query that a URL from the target leads to. Undefined unless it stays on the origin of `from`. */
export function pathWithin(from: string, location: string): string | undefined {
  if (!URL.canParse(location, from)) return undefined;
  const [here, there] = [new URL(from), new URL(location, from)];
  return there.protocol === here.protocol && there.host === here.host ? there.pathname + there.search : undefined;
}

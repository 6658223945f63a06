import { ReachError } from "@agent-reach/protocol";
import type { RequestContext } from "./parts.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Node gives a header's bytes as Latin-1. `advice` says how to write it in ASCII, which every client can send. */
export function headerText(context: RequestContext, name: string, advice: string): string | undefined {
  const [value, ...more] = context.env.incoming.headersDistinct[name.toLowerCase()] ?? [];
  if (more.length > 0) throw new ReachError("INVALID_ARGUMENT", `the header ${name} is repeated; send it once`);
  try {
    return value === undefined ? undefined : utf8.decode(Buffer.from(value, "latin1"));
  } catch {
    throw new ReachError("INVALID_ARGUMENT", `the header ${name} is not UTF-8; ${advice}`);
  }
}

export function percentDecoded(what: string, text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new ReachError("INVALID_ARGUMENT", `${what} is not percent-encoded UTF-8; write a "%" of its own as %25`);
  }
}

import { isMap, memberOf } from "@agent-reach/config";
import { pointerKey, quote } from "@agent-reach/protocol";
import { Unsupported } from "../unsupported.ts";
import { type Members, membersOf } from "./data.ts";

const maxChain = 32;

/** What a `$ref` points to. Only the document itself is looked in: no file is opened and no URL is fetched. */
export function targetOf(root: Members, reference: string): unknown {
  if (!reference.startsWith("#")) {
    throw new Unsupported(`it refers to ${quote(reference)}, outside the document; bundle the document into one file`);
  }
  const [anchor, ...steps] = decoded(reference.slice(1)).split("/");
  if (anchor) throw new Unsupported(`it refers to ${quote(reference)}, which is not a pointer that begins with "#/"`);
  let found: unknown = root;
  for (const step of steps) {
    found = memberOf(found, Array.isArray(found) ? Number(step) : pointerKey(step));
  }
  if (found === undefined) throw new Unsupported(`it refers to ${quote(reference)}, which is not in the document`);
  return found;
}

function decoded(fragment: string): string {
  try {
    return decodeURIComponent(fragment);
  } catch {
    // A bare "%" in a name, which its author did not escape.
    return fragment;
  }
}

/** The value, and then each that its `$ref` leads to. */
export function chainOf(root: Members, value: unknown): unknown[] {
  const chain = [value];
  for (let last = value; isMap(last) && typeof last.$ref === "string"; chain.push(last)) {
    if (chain.length > maxChain) throw new Unsupported(`its reference ${quote(last.$ref)} leads only to references`);
    last = targetOf(root, last.$ref);
  }
  return chain;
}

/** An object that may be a reference to one. Fields beside a `$ref` stand in for those of its target. */
export function resolved(root: Members, value: unknown): Members {
  const chain = chainOf(root, value).map(membersOf);
  return chain.length === 1 ? membersOf(value) : Object.fromEntries(chain.reverse().flatMap(Object.entries));
}

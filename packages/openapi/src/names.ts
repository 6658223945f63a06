import { createHash } from "node:crypto";
import { maxNameBytes, quote, ReachError, reservedPrefix } from "@agent-reach/protocol";
import { proseOf } from "./document/data.ts";
import type { Operation } from "./document/operations.ts";

export interface NamedOperation extends Operation {
  name: string;
  /** Without the prefix. */
  ownName: string;
}

const maxPrefixBytes = 64;
const markLength = 8;
const maxOwnBytes = maxNameBytes - maxPrefixBytes - markLength - ".-".length;

/** Letters and digits of any script, with "_", "-" and "." between them: what needs no quotes in a shell or a pattern. */
function wordsOf(text: string, maxBytes: number): string {
  return (proseOf(text, maxBytes) ?? "")
    .replaceAll("/", ".")
    .replace(/[^\p{L}\p{M}\p{N}_.-]+/gu, "-")
    .replace(/[.-]{2,}/g, (marks) => (marks.includes(".") ? "." : "-"))
    .replace(/^[.-]|[.-]$/g, "");
}

/** What comes before the dot in every name. An empty one that is given means none. */
export function prefixOf(given: string | undefined, title: string | undefined): string {
  if (given === undefined) {
    const words = wordsOf((title ?? "").toLowerCase().replace(/[./]/g, " "), maxPrefixBytes);
    return words === "" || `${words}.` === reservedPrefix ? "api" : words;
  }
  const prefix = given.replace(/\.$/, "");
  if (prefix === wordsOf(prefix, maxPrefixBytes) && !`${prefix}.`.startsWith(reservedPrefix)) return prefix;
  const rule = `up to ${maxPrefixBytes} bytes of letters and digits, with "_", "-" or "." between, and not "reach"`;
  throw new ReachError("INVALID_ARGUMENT", `the prefix is ${quote(given)}; give ${rule}`);
}

function wantedName({ id, method, path }: Operation): string {
  const route = `${method.toLowerCase()} ${path.replaceAll("{", " by ").replace(/[./]/g, " ")}`;
  return wordsOf(id ?? "", maxOwnBytes) || wordsOf(route, maxOwnBytes);
}

/**
 * A name for each of a document's operations. Where several want one name, it goes to the one whose operationId it is,
 * if there is just one, and the rest add a mark of their method and path. So no name depends on the document's order.
 */
export function withNames(operations: readonly Operation[], prefix: string): NamedOperation[] {
  const wishes = operations.map((operation) => ({ operation, wanted: wantedName(operation) }));
  const claims = new Map<string, { all: number; exact: number }>();
  for (const { operation, wanted } of wishes) {
    const { all = 0, exact = 0 } = claims.get(wanted) ?? {};
    claims.set(wanted, { all: all + 1, exact: exact + Number(operation.id === wanted) });
  }
  const given = new Set<string>();
  return wishes.map(({ operation, wanted }) => {
    const { all, exact } = claims.get(wanted) ?? {};
    const isAlone = all === 1 || (exact === 1 && operation.id === wanted);
    const ownName = isAlone ? wanted : `${wanted}-${markOf(operation)}`;
    const obstacle = given.has(ownName) ? `another operation has its name, ${quote(ownName)}` : operation.obstacle;
    given.add(ownName);
    return { ...operation, obstacle, ownName, name: prefix ? `${prefix}.${ownName}` : ownName };
  });
}

const markOf = ({ method, path }: Operation): string =>
  createHash("sha256").update(`${method} ${path}`).digest("hex").slice(0, markLength);

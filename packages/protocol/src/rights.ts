import { ReachError } from "./errors.ts";
import { checkPattern, covers, matches, matchesAny } from "./name-pattern.ts";
import { quote, shellWord } from "./names.ts";
import type { Principal } from "./principal.ts";

/** Their patterns are over capabilities or, for `publish` and `subscribe`, topics. */
export const namedRights = ["call", "serve", "publish", "subscribe", "answer"] as const;
export type NamedRight = (typeof namedRights)[number];

/** Each of their entries is `AREA`, `AREA:PATTERN`, or `*` for every area. */
export const areaRights = {
  read: ["tasks", "context", "agents", "config", "audit"],
  write: ["context"],
  admin: ["tasks", "context", "agents", "config", "tokens"],
} as const;
export type AreaRight = keyof typeof areaRights;
export type Area = (typeof areaRights)[AreaRight][number];

export type Right = NamedRight | AreaRight;
export const rightNames: readonly Right[] = [...namedRights, "read", "write", "admin"];

/**
 * What a token may do. `call`, `serve` and `answer` are patterns over capabilities, and `publish` and `subscribe` over
 * topics. `read`, `write` and `admin` name areas, such as `tasks` or `context:acme`.
 */
export type Rights = { readonly [Name in Right]?: readonly string[] | undefined };

/** Who holds a key that comes from `REACH_ADMIN_TOKEN`. Such a key holds in every namespace. */
export type Role = "admin" | "orchestrator" | "bridge" | "gateway";

export interface Grant {
  /** For a role, its name. */
  tokenId: string;
  rights: Rights;
  role?: Role | undefined;
}

export const adminGrant: Grant = {
  tokenId: "admin",
  role: "admin",
  rights: Object.fromEntries(rightNames.map((right) => [right, ["*"]])),
};

/** A grant travels to the hub as metadata, and part of it stands in a workflow run's record. */
export const maxRightsBytes = 4 * 1024;

/** The others are over capabilities (tasks), projects (context), agents' names and identities (tokens). */
const undivided: readonly string[] = ["config", "audit"];

export function checkRights(rights: Rights): void {
  const bytes = Buffer.byteLength(JSON.stringify(rights));
  if (bytes > maxRightsBytes) {
    const advice = 'use wildcards, as in "order.**"';
    throw new ReachError("TOO_LARGE", `the rights are ${bytes} bytes, and the limit is ${maxRightsBytes}; ${advice}`);
  }
  for (const right of rightNames) {
    for (const entry of rights[right] ?? []) {
      if (isAreaRight(right)) checkAreaEntry(right, entry);
      else checkPattern(`the "${right}" pattern`, entry);
    }
  }
}

function isAreaRight(right: Right): right is AreaRight {
  return Object.hasOwn(areaRights, right);
}

function splitEntry(entry: string): { area: string; pattern: string } {
  const colon = entry.indexOf(":");
  return colon < 0 ? { area: entry, pattern: "*" } : { area: entry.slice(0, colon), pattern: entry.slice(colon + 1) };
}

function checkAreaEntry(right: AreaRight, entry: string): void {
  if (entry === "*") return;
  const { area, pattern } = splitEntry(entry);
  const known: readonly string[] = areaRights[right];
  if (!known.includes(area)) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `"${right}" has no area ${quote(area)}; give "*" or one of ${known.join(", ")}, ` +
        `which a pattern may follow, as in "${right === "write" ? "context:acme" : "tasks:order.*"}"`,
    );
  }
  if (area !== entry && undivided.includes(area)) {
    throw new ReachError("INVALID_ARGUMENT", `the area "${area}" takes no pattern; give "${area}" alone`);
  }
  checkPattern(`the pattern of "${right} ${area}"`, pattern);
}

/** Whoever administers something may also read and write it. */
export function patternsIn(rights: Rights, right: AreaRight, area: Area): string[] {
  const held = (name: AreaRight): string[] =>
    (areaRights[name] as readonly Area[]).includes(area)
      ? (rights[name] ?? []).map(splitEntry).flatMap((own) => ([area, "*"].includes(own.area) ? own.pattern : []))
      : [];
  return right === "admin" ? held("admin") : [...held(right), ...held("admin")];
}

// A principal has no grant where authentication is off, and in a router's own calls. It may then do anything.

export function may({ grant }: Principal, right: NamedRight, name: string): boolean {
  return !grant || matchesAny(grant.rights[right], name);
}

/** With no `name`, it asks about the whole area. */
export function mayIn({ grant }: Principal, right: AreaRight, area: Area, name?: string): boolean {
  if (!grant) return true;
  const patterns = patternsIn(grant.rights, right, area);
  return patterns.some((pattern) => (name === undefined ? covers(pattern, "*") : matches(pattern, name)));
}

export function demand(principal: Principal, right: NamedRight, name: string): void {
  if (!may(principal, right, name)) throw lacking(principal.identity, right, name);
}

export function demandIn(principal: Principal, right: AreaRight, area: Area, name?: string): void {
  if (!mayIn(principal, right, area, name)) {
    throw lacking(principal.identity, right, name === undefined ? area : `${area}:${name}`);
  }
}

export function lacking(identity: string, right: Right, entry: string): ReachError {
  return new ReachError(
    "PERMISSION_DENIED",
    `${quote(identity)} lacks the right "${right}" on ${quote(entry)}; ` +
      `use a token that was made with --${right} ${shellWord(entry)}`,
  );
}

/** Nobody hands out more than they hold. */
export function demandAll({ identity, grant }: Principal, wanted: Rights): void {
  if (!grant) return;
  const holds = (right: Right, entry: string): boolean => {
    if (!isAreaRight(right)) return grant.rights[right]?.some((own) => covers(own, entry)) ?? false;
    const { area, pattern } = splitEntry(entry);
    const areas = area === "*" ? areaRights[right] : [area as Area];
    return areas.every((one) => patternsIn(grant.rights, right, one).some((own) => covers(own, pattern)));
  };
  for (const right of rightNames) {
    const missing = wanted[right]?.find((entry) => !holds(right, entry));
    if (missing === undefined) continue;
    throw new ReachError(
      "PERMISSION_DENIED",
      `${quote(identity)} lacks the right "${right}" on ${quote(missing)}, and so cannot hand it out`,
    );
  }
}

/** Without the empty lists, and whatever else a message holds. */
export function rightsOf(given: Rights | undefined): Rights {
  return Object.fromEntries(rightNames.flatMap((right) => (given?.[right]?.length ? [[right, given[right]]] : [])));
}

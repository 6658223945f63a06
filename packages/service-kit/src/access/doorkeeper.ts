import {
  type Area,
  type AreaRight,
  adminGrant,
  fromMetadata,
  type Grant,
  grantKey,
  hashOf,
  type NamedRight,
  type Principal,
  patternsIn,
  quote,
  ReachError,
  type Rights,
  type Role,
  serviceKeyOf,
} from "@agent-reach/protocol";
import type { DescMethod } from "@bufbuild/protobuf";
import type { Metadata } from "@grpc/grpc-js";
import type { Service } from "../service.ts";
import { type Need, permissionOf } from "./permissions.ts";

/** What a token that is in force stands for. */
export interface Bearer {
  /** Undefined for one that holds in all of them. */
  namespace: string | undefined;
  identity: string;
  grant: Grant;
  /** Calls `end` if the token stops being in force, until the function that it gives is called. */
  watch?(end: (why: ReachError) => void): () => void;
}

/** Fails with `UNAUTHENTICATED` for a token that is not in force. */
export type Authenticate = (token: string) => Promise<Bearer>;

export interface Admission extends Pick<Bearer, "watch"> {
  principal: Principal;
  /** Set if it is known who calls, and they may not. */
  refusal?: ReachError | undefined;
}

const roleRights: Record<Role, Rights> = {
  admin: adminGrant.rights,
  // It calls nothing in its own name: a run's steps have the rights of the run's caller.
  orchestrator: { serve: ["*"], read: ["agents"] },
  bridge: { serve: ["*"], read: ["agents"] },
  gateway: {},
};

/** By hash, so that the time of a comparison says nothing of a key. */
const digestOf = (token: string): string => hashOf(token).toString("base64");

export function bearerTokenOf(metadata: Metadata): string | undefined {
  return /^Bearer +(\S+)$/i.exec(metadata.get("authorization")[0]?.toString() ?? "")?.[1];
}

/** Decides who makes each RPC of one server, and whether the table of permissions lets them. */
export class Doorkeeper {
  readonly #authenticate: Authenticate | undefined;
  readonly #barred: Service["barred"];
  readonly #roles = new Map<string, Bearer>();
  readonly #routerKeys = new Set<string>();

  /** With no admin token, authentication is off. A service with no `authenticate` answers routers alone. */
  constructor(adminTokens: readonly string[], { authenticate, barred }: Pick<Service, "authenticate" | "barred">) {
    this.#barred = barred;
    this.#authenticate = authenticate;
    for (const adminToken of adminTokens) {
      this.#routerKeys.add(digestOf(serviceKeyOf(adminToken, "router")));
      for (const role of Object.keys(roleRights) as Role[]) {
        const [key, identity] =
          role === "admin" ? [adminToken, role] : [serviceKeyOf(adminToken, role), `reach.${role}`];
        const grant = { tokenId: role, role, rights: roleRights[role] };
        this.#roles.set(digestOf(key), { namespace: undefined, identity, grant });
      }
    }
  }

  async admit(method: DescMethod, metadata: Metadata): Promise<Admission> {
    const { who } = permissionOf(method);
    const bar = who !== "anybody" && this.#barred?.();
    if (bar) throw bar;
    const token = bearerTokenOf(metadata);
    // A registry or a hub that ignored a router's key would ignore the rights that come with it too.
    const isOpen = this.#roles.size === 0 && (this.#authenticate || !token?.startsWith("reach_router_"));
    if (isOpen || who === "anybody") return { principal: fromMetadata(metadata) };
    if (!this.#authenticate) return { principal: this.#passedOn(token, metadata) };
    if (token === undefined) {
      throw new ReachError(
        "UNAUTHENTICATED",
        'this mesh needs a token; set REACH_TOKEN, or send "authorization: Bearer TOKEN". "reach token create" makes one',
      );
    }
    const { namespace, identity, grant, watch } = this.#roles.get(digestOf(token)) ?? (await this.#authenticate(token));
    const { namespace: asked, attempt } = fromMetadata(metadata, namespace);
    const principal = { namespace: namespace ?? asked, identity, grant, attempt };
    if (principal.namespace !== asked) {
      const advice = "name no namespace, or use a token of that one";
      return refused(
        principal,
        `this token is for the namespace ${quote(principal.namespace)}, not ${quote(asked)}; ${advice}`,
      );
    }
    if (who === "routers") return refused(principal, `${method.name} is for routers alone`);
    if (who === "any token" || who.some((need) => meets(grant, need))) return { principal, watch };
    return refused(principal, `${quote(identity)} may not use ${method.name}, which ${wordsFor(who)}`);
  }

  #passedOn(token: string | undefined, metadata: Metadata): Principal {
    if (token === undefined || !this.#routerKeys.has(digestOf(token))) {
      throw new ReachError(
        "UNAUTHENTICATED",
        "this service answers only routers that have the same REACH_ADMIN_TOKEN; clients call a router",
      );
    }
    const grant = metadata.get(grantKey)[0];
    return { ...fromMetadata(metadata), grant: grant && JSON.parse(grant.toString()) };
  }
}

function refused(principal: Principal, message: string): Admission {
  return { principal, refusal: new ReachError("PERMISSION_DENIED", message) };
}

const isService = (need: Need): boolean => Object.hasOwn(roleRights, need);

function meets({ role, rights }: Grant, need: Need): boolean {
  if (isService(need)) return role === need || role === "admin";
  const [right, area] = need.split(" ") as [NamedRight] | [AreaRight, Area];
  return (area ? patternsIn(rights, right as AreaRight, area) : (rights[right] ?? [])).length > 0;
}

function wordsFor(needs: readonly Need[]): string {
  const rights = needs.filter((need) => !isService(need));
  if (rights.length === 0) return `is for the ${needs.join(" and the ")}`;
  return `needs a token that was made with ${rights.map((need) => `--${need}`).join(" or ")}`;
}

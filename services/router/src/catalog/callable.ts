import { type Fence, matchesAny, may, outsideFences, type Principal } from "@agent-reach/protocol";
import type { CallableFilter } from "@agent-reach/protocol/catalog";
import { type Capability, CapabilitySchema } from "@agent-reach/protocol/registry";
import { create } from "@bufbuild/protobuf";
import type { Roster } from "../fleet/roster.ts";

/** Who would submit, and within what. */
export interface Asker {
  principal: Principal;
  fences: readonly Fence[] | undefined;
}

/** So that a declaration, like a card, gives the same message each time. */
const described = new WeakMap<object, Capability>();
const sortedNames = new WeakMap<Roster, string[]>();

/** By name, all that the rule `fences` would admit from the asker. What was last seen before `since` is offline. */
export function callableIn(roster: Roster, asker: Asker, filter: CallableFilter, since: number): Capability[] {
  const { only, except, offline } = filter;
  return namesIn(roster)
    .filter((name) => (only.length === 0 || matchesAny(only, name)) && !matchesAny(except, name))
    .filter((name) => mayCall(asker, name, roster))
    .flatMap((name) => {
      const declared = declarationOf(name, roster);
      if (declared) return declared;
      const face = roster.faceOf(name, since);
      return face && (offline || !face.offline) ? face.offering.stated : [];
    });
}

/** Sorted once for each roster, so that a listing costs in proportion to its length. */
export function namesIn(roster: Roster): readonly string[] {
  const names = sortedNames.get(roster) ?? [...roster.capabilities()].sort();
  sortedNames.set(roster, names);
  return names;
}

function mayCall({ principal, fences }: Asker, capability: string, { policies }: Roster): boolean {
  const callers = policies.of(capability)?.callers;
  return (
    may(principal, "call", capability) &&
    !outsideFences(fences, capability) &&
    (!callers || matchesAny(callers, principal.identity))
  );
}

function declarationOf(name: string, { policies }: Roster): Capability | undefined {
  const action = policies.actions.get(name);
  const declaration = policies.workflows.get(name) ?? action;
  if (!declaration) return undefined;
  const capability =
    described.get(declaration) ??
    create(CapabilitySchema, {
      name,
      version: "0.0.0",
      description: declaration.description,
      examplesJson: declaration.examples,
      inputSchemaJson: declaration.inputSchema,
      outputSchemaJson: action?.outputSchema,
      // A workflow's card says that it is, since a replay repeats no step. A second run would repeat them all.
      idempotent: action?.idempotent,
    });
  described.set(declaration, capability);
  return capability;
}

import { checkName, may, type Principal, ReachError, splitBatch } from "@agent-reach/protocol";
import { EvidenceService, type Performer, ProfileService } from "@agent-reach/protocol/profile";
import { type Route, route } from "@agent-reach/service-kit";
import semver from "semver";
import { newestFirst } from "../offering-list.ts";
import { byText, type Paging, pageAfter } from "../pages.ts";
import { seesWhole } from "../sight.ts";
import {
  encodeProfile,
  type ProfileMessage,
  profileMessage,
  ratingOf,
  tallyOf,
  withProbeResult,
  withTally,
} from "./profile.ts";
import type { Profiles, StoredProfile } from "./profiles.ts";

const updatesPerStatement = 1000;
/** A row is stamped a little before it is committed, so readers go back this far. */
const commitLagMs = 2000;

/** A router's word is taken for a version, and one that is none must not keep the others from being listed. */
const byVersion = (a: string, b: string): number =>
  newestFirst(semver.valid(a) ? a : "0.0.0", semver.valid(b) ? b : "0.0.0") || byText(b, a);

const paging: Paging<StoredProfile> = {
  keyOf: ({ agent, agentVersion, capability }) => [agent, agentVersion, capability],
  order: [byText, byVersion, byText],
  bytesOf: ({ id, profile }) => Buffer.byteLength(id + encodeProfile(profile)),
};

export function profileRoutes(profiles: Profiles, now: () => number): Route[] {
  return [
    route(ProfileService, {
      async listProfiles({ agent, capability, pageToken }, { principal }) {
        if (agent !== "") checkName("the agent", agent);
        if (capability !== "") checkName("the capability", capability);
        const selection = { agent: agent || undefined, capabilities: capability ? [capability] : undefined };
        const visible = (await profiles.list(principal.namespace, selection)).flatMap((each) =>
          shownTo(principal, each),
        );
        const { page, nextPageToken } = pageAfter(paging, visible, pageToken);
        return { profiles: page.map(messageOf), nextPageToken };
      },
    }),

    route(EvidenceService, {
      async addEvidence({ evidence }, { principal }) {
        const updates = evidence.map((each) => ({
          performer: given(each.performer),
          change: (profile: StoredProfile["profile"]) => withTally(profile, tallyOf(each), each.upstreamAgent),
        }));
        for (const some of splitBatch(updates, () => 1, updatesPerStatement))
          await profiles.update(principal.namespace, some);
        return {};
      },

      async addRating({ performer, upstreamAgent, taskId, score }, { principal }) {
        const added = await profiles.rate(principal.namespace, taskId, score, {
          performer: given(performer),
          change: (profile) => withTally(profile, ratingOf(score), upstreamAgent),
        });
        return { added };
      },

      async setProbeResult({ performer, result }, { principal }) {
        await profiles.update(principal.namespace, [
          { performer: given(performer), change: (profile) => (result ? withProbeResult(profile, result) : profile) },
        ]);
        return {};
      },

      async readProfiles({ capabilities, sinceMs, pageToken }, { principal }) {
        const asOfMs = BigInt(now() - commitLagMs);
        const found = await profiles.list(principal.namespace, { capabilities, since: Number(sinceMs) });
        const { page, nextPageToken } = pageAfter(paging, found, pageToken);
        return { profiles: page.map(messageOf), asOfMs, nextPageToken };
      },
    }),
  ];
}

function given(performer: Performer | undefined): Performer {
  if (performer) return performer;
  throw new ReachError("INVALID_ARGUMENT", "the request names no performer; give its capability, agent and version");
}

function shownTo(principal: Principal, stored: StoredProfile): StoredProfile[] {
  if (seesWhole(principal, stored.agent)) return [stored];
  if (!may(principal, "call", stored.capability)) return [];
  const probes = stored.profile.probes.map((probe) => ({ ...probe, message: "", taskId: "" }));
  return [{ ...stored, profile: { ...stored.profile, pairings: [], probes } }];
}

function messageOf({ capability, agent, agentVersion, profile, updatedAt }: StoredProfile): ProfileMessage {
  return { performer: { capability, agent, agentVersion }, ...profileMessage(profile), updatedAtMs: BigInt(updatedAt) };
}

import * as wire from "@agent-reach/protocol/profile";
import type { Connection } from "../connection/connection.ts";
import { wholeList } from "../connection/pages.ts";
import { checkOptions, name } from "../values/options.ts";
import { dateOf } from "../values/time.ts";

/** Evidence fades, so its counts are weights and need not be whole. A figure is absent while nothing is known of it. */
export interface ProfileFigures {
  /** Those that say something of the agent. One that failed on its caller's bad input is not among them. */
  attempts: number;
  /** From 0 to 1. */
  successRate?: number | undefined;
  /** The mean running time of the attempts that succeeded or timed out. */
  latencyMs?: number | undefined;
  /** The mean cost of an attempt, as handlers report it. */
  cost?: number | undefined;
  ratings: number;
  /** The mean of callers' scores, from 0 to 1. */
  feedback?: number | undefined;
}

/** How it has done on work that came after one other agent's. */
export interface ProfilePairing extends ProfileFigures {
  /** That agent's name. */
  after: string;
}

export interface ProbeResult {
  probe: string;
  passed: boolean;
  /** Why it did not pass. */
  message: string;
  taskId: string;
  at: Date;
  expiresAt: Date;
}

/** How well one version of an agent has done at one capability. */
export interface Profile extends ProfileFigures {
  capability: string;
  agent: string;
  agentVersion: string;
  /** It has a probe's result that has not expired, and every such result is a pass. */
  verified: boolean;
  probes: ProbeResult[];
  /** Those with the most evidence first. */
  pairings: ProfilePairing[];
  updatedAt: Date;
}

/** All that is given must match. */
export interface ProfileFilter {
  agent?: string | undefined;
  capability?: string | undefined;
}

export async function listProfiles(connection: Connection, filter: ProfileFilter = {}): Promise<Profile[]> {
  checkOptions("profiles", filter, { agent: name, capability: name });
  const { agent, capability } = filter;
  return wholeList(
    (pageToken) => connection.unary(wire.ProfileService.method.listProfiles, { agent, capability, pageToken }),
    (page) => page.profiles.map(toProfile),
  );
}

function toProfile(profile: wire.Profile): Profile {
  const { capability, agent, agentVersion } = profile.performer as wire.Performer;
  return {
    capability,
    agent,
    agentVersion,
    ...toFigures(profile.performance),
    verified: profile.verified,
    probes: profile.probes.map(toProbeResult),
    pairings: profile.pairings.map((pairing) => ({
      after: pairing.upstreamAgent,
      ...toFigures(pairing.performance),
    })),
    updatedAt: dateOf(profile.updatedAtMs),
  };
}

function toFigures(performance: Partial<wire.Performance> = {}): ProfileFigures {
  const { attempts = 0, successRate, latencyMs, cost, ratings = 0, feedback } = performance;
  return { attempts, successRate, latencyMs, cost, ratings, feedback };
}

function toProbeResult({ probe, passed, message, taskId, atMs, expiresAtMs }: wire.ProbeResult): ProbeResult {
  return { probe, passed, message, taskId, at: dateOf(atMs), expiresAt: dateOf(expiresAtMs) };
}

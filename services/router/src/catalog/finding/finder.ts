import { messageOf, ReachError } from "@agent-reach/protocol";
import { type CompareMeaningsResponse, MeaningService } from "@agent-reach/protocol/meaning";
import type { Capability } from "@agent-reach/protocol/registry";
import { digestOfTexts, mapInTurns } from "@agent-reach/service-kit/words";
import type { Scope } from "../../scope.ts";
import type { Space } from "../../space.ts";
import { namesIn } from "../callable.ts";
import { wordScores } from "./lexical.ts";
import { type Ranked, rank } from "./ranking.ts";
import { requestTermsOf } from "./terms.ts";
import { WordIndex } from "./word-index.ts";

const maxQueryBytes = 8 * 1024;
const maxLimit = 100;
const defaultLimit = 5;
/** More than the registry waits for its model. */
const compareMs = 4_000;
/** An index is begun anew when it holds twice the namespace's capabilities and these many more. */
const spareSlots = 1_000;

export interface Found {
  matches: Ranked[];
  hybrid: boolean;
  warning: string;
}

type Meanings = Pick<CompareMeaningsResponse, "nearness" | "warning">;

const noSay: Meanings = { nearness: [], warning: "" };

export function checkQuery(query: string): void {
  const bytes = Buffer.byteLength(query);
  if (bytes > maxQueryBytes) {
    const message = `the request is ${bytes} bytes, and the limit is ${maxQueryBytes}`;
    throw new ReachError("TOO_LARGE", `${message}; say what is to be done, and leave out the data`);
  }
  if (query.trim() === "") {
    throw new ReachError("INVALID_ARGUMENT", 'the request has no text; say what you want, as in "track my parcel"');
  }
}

const finders = new WeakMap<Space, Finder>();

export function finderOf(space: Space): Finder {
  const finder = finders.get(space) ?? new Finder(space.scope);
  finders.set(space, finder);
  finder.trimTo(namesIn(space.roster.current).length);
  return finder;
}

/** Ranks one namespace's capabilities: by their words here, and by their meaning at the registry. */
export class Finder {
  readonly #scope: Pick<Scope, "registry" | "principal">;
  #index = new WordIndex();
  /** As the registry last said. */
  #hasModel = false;

  constructor(scope: Pick<Scope, "registry" | "principal">) {
    this.#scope = scope;
  }

  /** Lets go of what capabilities said that have since been replaced or forgotten. */
  trimTo(capabilities: number): void {
    if (this.#index.size > 2 * capabilities + spareSlots) this.#index = new WordIndex();
  }

  async find(query: string, limit: number, callable: readonly Capability[]): Promise<Found> {
    const terms = requestTermsOf(query);
    const index = this.#index;
    const [slots, { nearness, warning }] = await Promise.all([
      index.slotsOf(callable),
      terms.size > 0 && callable.length > 0 ? this.#meanings(query, callable) : noSay,
    ]);
    const most = Math.min(limit || defaultLimit, maxLimit);
    const matches = rank(query, callable, wordScores(terms, index, slots), nearness, most);
    return { matches, hybrid: nearness.length > 0, warning };
  }

  async #meanings(query: string, callable: readonly Capability[]): Promise<Meanings> {
    try {
      if (!this.#hasModel) await this.#compare("", []);
      return this.#hasModel ? await this.#compare(query, callable) : noSay;
    } catch (error) {
      const why = `the registry, which has the embedding model, did not answer: ${messageOf(error)}`;
      return this.#hasModel ? { nearness: [], warning: `ranked by words alone, since ${why}` } : noSay;
    }
  }

  async #compare(query: string, capabilities: readonly Capability[]): Promise<Meanings> {
    const { registry, principal } = this.#scope;
    const digests = Buffer.from((await mapInTurns(capabilities, digestOfTexts)).join(""), "latin1");
    const options = { principal, timeoutMs: compareMs };
    const response = await registry.unary(MeaningService.method.compareMeanings, { query, digests }, options);
    this.#hasModel = response.hasModel;
    return response;
  }
}

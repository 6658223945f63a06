import { setImmediate } from "node:timers/promises";
import { ReachError } from "@agent-reach/protocol";
import type { PubAck, StreamInfo } from "nats";
import type { Link } from "./link.ts";

/** Servers wait at least 4 s before they hold an election, so within this long no other leader can have come. */
const leaseMs = 3_000;

/**
 * Says how far a stream has got, and never less than was acknowledged.
 *
 * JetStream's own answer can be behind: a follower gives it while there is no leader, a new leader before it has
 * applied its log, and an old one that is cut off. So a leader is believed only once it has shown a *mark*, an empty
 * entry that a majority had to store, and from then on for as long as it is seen to stay in touch with a majority.
 */
export class Leader {
  /** It rises when a leader had to show a mark. Whatever was read before that may have been stale. */
  proofs = 0;
  readonly #link: Link;
  readonly #markSubject: string;
  #believed: { stream: string; server: string | undefined; until: number } | undefined;
  readonly #next = new Map<string, Promise<StreamInfo>>();

  constructor(link: Link, markSubject: string) {
    this.#link = link;
    this.#markSubject = markSubject;
  }

  /** No older than the call. The calls of one turn share a request. */
  info(stream: string): Promise<StreamInfo> {
    if (!this.#link.clustered) return this.#ask(stream);
    const next =
      this.#next.get(stream) ??
      setImmediate().then(() => {
        this.#next.delete(stream);
        return this.#provenInfo(stream);
      });
    this.#next.set(stream, next);
    return next;
  }

  /** Has the next answer proved anew. */
  doubt(): void {
    this.#believed = undefined;
  }

  /** Resolves once the stream takes entries. */
  mark(timeoutMs?: number): Promise<PubAck> {
    return this.#link.insist(this.#markSubject, "", timeoutMs);
  }

  async #provenInfo(stream: string): Promise<StreamInfo> {
    let info = await this.#ask(stream);
    if (!this.#isBelieved(info)) {
      const mark = await this.mark();
      info = await this.#ask(stream);
      if (mark.stream === stream && info.state.last_seq < mark.seq) {
        throw new ReachError("UNAVAILABLE", `the leader of ${stream} on ${this.#link.name} is changing`);
      }
      this.proofs++;
    }
    this.#believed = { stream, server: info.cluster?.leader, until: performance.now() + leaseMs };
    return info;
  }

  #isBelieved({ config, cluster }: StreamInfo): boolean {
    const followers = cluster?.replicas ?? [];
    // `active` is the nanoseconds since it was heard from, and 0 if it never was.
    const inTouch = followers.filter(({ active }) => active > 0 && active < leaseMs * 1e6);
    return (
      this.#believed?.stream === config.name &&
      performance.now() < this.#believed.until &&
      Boolean(cluster?.leader) &&
      cluster?.leader === this.#believed.server &&
      2 * (inTouch.length + 1) > followers.length + 1
    );
  }

  #ask(stream: string): Promise<StreamInfo> {
    return this.#link.api(`STREAM.INFO.${stream}`);
  }
}

import { sharedRun } from "@agent-reach/service-kit";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Post } from "../mail/post.ts";
import { HeldCallers } from "../rules/surges/held-callers.ts";
import type { Scope } from "../scope.ts";
import { Pauses } from "./pauses.ts";
import { type ControlView, noControls } from "./view.ts";

const pollMs = 1000;
const maxBreakers = 100_000;

/** Keeps this replica's view of the pauses, the held callers and the breakers. */
export class Controls {
  current: ControlView = noControls;
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #post: Post;
  readonly #changed: () => void;
  /** Gives a view no older than this call. */
  readonly refresh = sharedRun(() => this.#read());

  /** `changed` is called when a pause has come or gone, or a breaker has closed. */
  constructor(scope: Scope, { reader, post }: { reader: Reader; post: Post }, changed: () => void) {
    this.#scope = scope;
    this.#reader = reader;
    this.#post = post;
    this.#changed = changed;
  }

  start(): void {
    this.#scope.loops.every("reading pauses and breakers", pollMs, async () => void (await this.refresh()));
  }

  /** Has every replica look now, after a change to them was committed. */
  announce(): void {
    this.#post.send(this.#scope.replica, { type: "controls" });
    this.#post.tellOthers({ type: "controls" });
  }

  async #read(): Promise<ControlView> {
    const { records, ranges } = await this.#reader.read({
      records: [keys.pauses, keys.heldCallers],
      ranges: [{ index: keys.breakers, limit: maxBreakers }],
    });
    const before = this.current;
    const pauses = (records[0]?.version ?? 0) === before.pauses.version ? before.pauses : new Pauses(records[0]);
    const breakers = new Map(ranges.flat().map(({ member, score }) => [member, Math.ceil(score / 1000)]));
    const heldCallers =
      (records[1]?.version ?? 0) === before.heldCallers.version ? before.heldCallers : new HeldCallers(records[1]);
    this.current = { pauses, heldCallers, breakers };
    if (pauses !== before.pauses || [...before.breakers.keys()].some((name) => !breakers.has(name))) this.#changed();
    return this.current;
  }
}

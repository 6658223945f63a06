import { pause, ReachError } from "@agent-reach/protocol";
import type { Mesh, TaskHandle } from "agent-reach";
import type { Scene } from "../scene.ts";
import { submitTwice } from "./bare-caller.ts";
import { patiently } from "./connect.ts";
import type { Job, Jobs } from "./jobs.ts";

/** Sends bursts of tasks, and follows each to its end in one way or another. */
export function randomLoad(jobs: Jobs) {
  return async (mesh: Mesh, scene: Scene): Promise<void> => {
    const { world, plan, witness } = scene;
    const { random } = world;
    const sender = new Sender(mesh, scene, jobs);
    const sent: Promise<unknown>[] = [];
    const failure = new AbortController();
    while (world.now < plan.loadEndsAt && !failure.signal.aborted) {
      for (let left = random.wholeDuration(1, 6); left > 0; left--) {
        const job = jobs.root();
        const labels = { caller: world.current.name, number: String(sent.length) };
        const sending = sender.send({ ...job, options: { ...job.options, labels } });
        sent.push(sending.then(witness.awaits(`the caller of ${job.input.name}`), (error) => failure.abort(error)));
      }
      await pause((2 * random.next() * plan.loadEndsAt) / plan.bursts, failure.signal);
    }
    await Promise.all(sent);
    failure.signal.throwIfAborted();
  };
}

class Sender {
  readonly #mesh: Mesh;
  readonly #scene: Scene;
  readonly #jobs: Jobs;

  constructor(mesh: Mesh, scene: Scene, jobs: Jobs) {
    this.#mesh = mesh;
    this.#scene = scene;
    this.#jobs = jobs;
  }

  async send({ capability, input, options }: Job): Promise<void> {
    const { plan, world } = this.#scene;
    const { random } = world;
    if (plan.uses("resends") && random.chance(0.1)) {
      const ids = await submitTwice(this.#scene, input);
      await Promise.all(ids.map((id) => this.#follow(this.#mesh.task(id))));
    } else if (plan.uses("batches") && random.chance(0.15)) {
      const [stored] = await this.#mesh.submitMany([{ capability, input, ...options }], { batch: "batch" });
      await (stored instanceof ReachError ? onlyIfTheTasks(stored) : this.#follow(stored));
    } else if (random.chance(0.6)) {
      await this.#mesh.submit(capability, input, options).then((handle) => this.#follow(handle), onlyIfTheTasks);
    } else {
      const giveUp = new AbortController();
      if (plan.uses("cancels") && random.chance(0.2)) setTimeout(() => giveUp.abort(), random.duration(1, 1000));
      await this.#mesh.call(capability, input, { ...options, signal: giveUp.signal }).catch(onlyIfTheTasks);
    }
  }

  async #follow(handle: TaskHandle): Promise<void> {
    const { plan, world, witness } = this.#scene;
    const { random } = world;
    this.#jobs.stored.push(handle.id);
    const meddle = async (act: () => Promise<unknown>) => {
      await pause(random.duration(1, 2000));
      await patiently(act);
    };
    const watch = async () => {
      const events = [];
      for await (const event of handle.watch()) events.push(event);
      witness.emit("watched", handle.id, events);
    };
    await Promise.all([
      handle.result().catch(onlyIfTheTasks),
      random.chance(0.4) && meddle(() => handle.get()),
      plan.uses("cancels") && random.chance(0.25) && meddle(() => handle.cancel()),
      plan.uses("watches") && random.chance(0.2) && patiently(watch),
    ]);
  }
}

/** A task may fail or be refused, and the checks judge whether rightly. Nothing else may go wrong for a caller. */
function onlyIfTheTasks(error: unknown): void {
  const neverRight = ["UNKNOWN_CAPABILITY", "INVALID_ARGUMENT", "NOT_FOUND", "UNAVAILABLE", "INTERNAL"];
  if (!(error instanceof ReachError) || neverRight.includes(error.reason)) throw error;
}

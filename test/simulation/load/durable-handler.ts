import { pause } from "@agent-reach/protocol";
import type { Task } from "agent-reach";
import type { SeenClaim } from "../checks/witness.ts";
import type { Scene } from "../scene.ts";
import type { Move, Stage } from "./moves.ts";

/** Longer than any run. */
const strayDelayMs = 3_600_000;

/** Acts out a script's stages, and tells the witness what each move gave. Only a step's failure fails the attempt. */
export async function makeMoves({ world, witness }: Scene, stages: Stage[], task: Task, claim: SeenClaim) {
  const { random } = world;

  async function work({ name, ms, tokens, throwsFirst, inner = [] }: Move & { kind: "step" }) {
    witness.emit("works", claim, name);
    if (tokens) task.usage({ inputTokens: tokens });
    await makeAll(inner);
    if (ms > 0) await pause(ms);
    if (throwsFirst && task.attempt === 1) throw new Error("as scripted");
    // Like a model's words, it is never the same twice.
    return `${name} under ${claim.fence}`;
  }

  function start(move: Move): Promise<unknown> {
    const key = move.keyed ? move.name : undefined;
    switch (move.kind) {
      case "step":
        return task.step(move.name, () => work(move));
      case "call": {
        const { capability, input, options } = move.job;
        if (!move.byHandle) return task.call(capability, input, { ...options, key });
        return task.submit(capability, input, { ...options, key }).then((handle) => handle.result());
      }
      case "sleep":
        return task.sleep(move.ms, { key });
      case "ask":
        return task.ask(move.name, { key, timeoutMs: move.timeoutMs, default: move.default });
      case "stray": {
        const options = { key, delayMs: strayDelayMs, labels: { awaited: "no" } };
        return task.submit("plain", { name: move.name }, options).then(({ id }) => id);
      }
    }
  }

  async function make(move: Move) {
    if (random.chance(0.3)) await pause(random.duration(1, 20));
    const value = await start(move);
    witness.emit("gave", claim, move, JSON.stringify(value));
  }

  async function makeAll(moves: Move[]) {
    const outcomes = await Promise.allSettled(moves.map(make));
    task.signal.throwIfAborted();
    const failed = outcomes.find(({ status }, index) => status === "rejected" && moves[index].kind === "step");
    if (failed) throw failed.reason;
  }

  for (const stage of stages) await makeAll(stage);
}

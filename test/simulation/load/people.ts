import { pause } from "@agent-reach/protocol";
import type { Mesh } from "agent-reach";
import type { Scene } from "../scene.ts";
import { onlyIfRefused } from "./operator.ts";

/** Answers questions for as long as the run lasts: late or never if they time out, and often in two ways at once. */
export async function answerQuestions(mesh: Mesh, { world, witness }: Scene): Promise<void> {
  const { random } = world;
  let answers = 0;
  const answer = async (id: string) => {
    const value = `answer${answers++}`;
    await pause(random.duration(1, 500));
    await mesh.answer(id, value);
    witness.emit("answered", id, value);
  };
  const look = async () => {
    const { questions } = await mesh.questions();
    const chosen = questions.filter(({ deadline }) => random.chance(deadline ? 0.3 : 0.6));
    await Promise.all(chosen.flatMap(({ id }) => (random.chance(0.5) ? [answer(id), answer(id)] : answer(id))));
  };
  setInterval(() => look().catch(onlyIfRefused), 500);
}

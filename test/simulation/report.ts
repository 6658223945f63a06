import type { Scene } from "./scene.ts";

const shownLines = 40;
const lineLength = 400;

/** Says which rule broke, if any, with the last lines of the trace about the first task that it names. */
export function reportOf({ world, witness }: Scene): string | undefined {
  if (!world.violation) return undefined;
  const { rule, detail, at } = world.violation;
  const id = detail.split(/[^\w-]+/).find((word) => witness.tasks.has(word));
  const lines = world.trace.filter((line) => !id || line.includes(id)).slice(-shownLines);
  return [`broke "${rule}" at ${at.toFixed()} ms: ${detail}`, ...lines.map((line) => line.slice(0, lineLength))].join(
    "\n",
  );
}

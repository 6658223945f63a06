import { expect, test } from "vitest";
import { loadProgram } from "../program.ts";

test.each([
  ["dead-letters replay", "say which to replay in just one way"],
  ["dead-letters drop --dry-run", "say which to drop"],
  ["dead-letters drop --all --capability a", "say which to drop"],
  ["dead-letters drop some-id --all", "say which to drop"],
  ["dead-letters --capability a drop --all", 'filters go after "drop"'],
  ["dead-letters --limit 5 replay --all", 'filters go after "replay"'],
  ["dead-letters repaly", "unknown command 'repaly'"],
  ["dead-letters --since 2030-01-31", "a time with its zone"],
  ["dead-letters --since 2030-01-31T09:00", "a time with its zone"],
  ["dead-letters --until 2030-13-01T09:00Z", "a time with its zone"],
  ["dead-letters --until 7", "give a number and a unit"],
  ["pause", "say what to pause with one of"],
  ["pause order.create", "say what to pause with one of"],
  ["pause --everything order.create", "say what to pause with one of"],
  ["resume --agent a --capability b", "say what to resume with one of"],
  ["pause --list --agent a", "--list takes no target"],
])("reach %s is a usage error", async (line, message) => {
  const args = line.split(" ");
  await expect((await loadProgram(args[0])).parseAsync(args, { from: "user" })).rejects.toThrow(message);
});

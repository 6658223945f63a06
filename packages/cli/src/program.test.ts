import { expect, test } from "vitest";
import { loadProgram } from "./program.ts";

const descendants = (command) => command.commands.flatMap((child) => [child, ...descendants(child)]);
const commands = descendants(await loadProgram());

test.each(commands.map((command) => [command.name(), command]))("%s has --json and an example", (name, command) => {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  expect(help).toContain("--json");
  expect(help).toMatch(new RegExp(`Examples?:\\n.*reach .*${name}`));
});

test("only the command that is run is loaded", async () => {
  expect((await loadProgram("call")).commands.map((command) => command.name())).toEqual(["call"]);
});

test.each([
  [["cal"], `unknown command 'cal' (did you mean call?); see "reach --help"`],
  [["--json", "agents"], "flags go after the command's name"],
  [["call"], `missing required argument 'capability'; see "reach call --help"`],
  [["context", "get", "a", "--nope"], `unknown option '--nope'; see "reach context get --help"`],
  [["context", "search", "ships", "-late"], `unknown option '-late'; if it is an argument, put "--" before it`],
  [["context", "export", "out.jsonl"], "to write to that file, use --out out.jsonl"],
  [["context", "write", "--text", "--file", "notes.txt"], "use --text @FILE alone"],
  [["context", "write", "B ships late"], /double quotes.*--text.*--file/],
  [["feedback", "t1", "-1"], "'-1' is invalid for argument 'score': give a number from 0 to 1"],
  [["dev", "--ephemeral", "--data", "d"], "cannot be used with"],
  [["dev", "--port", "70000"], "'70000' is invalid: give a whole number from 0 to 65535"],
])("%j is a usage error", async (args, message) => {
  await expect((await loadProgram(args[0])).parseAsync(args, { from: "user" })).rejects.toThrow(message);
});

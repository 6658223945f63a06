// What is wrong with one block of the manual, as far as that shows without running it.
import { readFileSync } from "node:fs";
import { readFiles } from "@agent-reach/config";
import type { Command } from "commander";
import { parseSync } from "vite";
import { loadProgram } from "../../packages/cli/src/program.ts";
import { commandsIn } from "./shell.ts";

const program = await loadProgram();
/** `npm run check` holds the snapshot to the source. Unlike the modules, it has the types too. */
const surface = readFileSync(new URL("../../api/typescript.txt", import.meta.url), "utf8");
const exported = new Set(
  [...surface.matchAll(/^(\S+) exports (?:\w+ )?(\w+)/gm)].map(([, from, name]) => `${from} ${name}`),
);

/** What may stand before a program's name. */
const prelude = /^(\w+=.*|npx|exec|time|sudo|xargs|-\w+|if|then|else|do|while|until|!|\{)$/s;

function shellFaults(script: string): string[] {
  return commandsIn(script).flatMap((words) => {
    const starts = words.flatMap((word, at) => {
      const isRun = words[at - 1] === "--" || words.slice(0, at).every((before) => prelude.test(before));
      return (word === "reach" && isRun) || word.endsWith("dist/cli.js") ? [at + 1] : [];
    });
    return starts.flatMap((at) => commandFaults(program, "reach", words.slice(at)));
  });
}

function commandFaults(command: Command, path: string, words: string[]): string[] {
  const faults = [];
  for (let at = 0; at < words.length && !/^(--$|\d?[<>])/.test(words[at]); at++) {
    const word = words[at];
    if (/^--?[a-z]/i.test(word)) {
      const [flag] = word.split("=");
      const option = command.options.find(({ long, short }) => flag === long || flag === short);
      if (!option && flag !== "--help") faults.push(`${path} has no flag ${flag}`);
      if (option?.required && flag === word) at++;
      continue;
    }
    const child = command.commands.find((one) => [one.name(), ...one.aliases()].includes(word));
    if (child) return [...faults, ...commandFaults(child, `${path} ${word}`, words.slice(at + 1))];
    if (command.commands.length > 0 && command.registeredArguments.length === 0)
      return [...faults, `${path} has no command ${word}`];
  }
  return faults;
}

function sourceFaults(source: string, language: string): string[] {
  const { errors, module } = parseSync(`block.${language}`, source, { sourceType: "module" });
  const imports = module.staticImports.filter(({ moduleRequest }) => /^agent-reach($|\/)/.test(moduleRequest.value));
  const unknown = imports.flatMap(({ moduleRequest: { value: from }, entries }) =>
    entries
      .filter(({ importName }) => importName.kind !== "NamespaceObject")
      .map(({ importName }) => importName.name ?? "default")
      .filter((name) => !exported.has(`${from} ${name}`))
      .map((name) => `${from} does not export ${name}`),
  );
  return [...errors.map(({ message }) => message), ...unknown];
}

function jsonFaults(text: string): string[] {
  try {
    JSON.parse(text);
    return [];
  } catch (error) {
    return [error.message];
  }
}

/** A block is read alone, so it may name a document that is in another. Kubernetes' documents have kinds too. */
function yamlFaults(text: string): string[] {
  if (!/^kind:/m.test(text) || /^apiVersion:/m.test(text)) return [];
  return readFiles([{ name: "block.yaml", text }]).problems.map(({ message }) => message);
}

export const faultsByLanguage: Record<string, (text: string) => string[]> = {
  sh: shellFaults,
  console: (session) => shellFaults(session.match(/(?<=^\$ )(?:.*\\\n)*.*/gm)?.join("\n") ?? ""),
  yaml: yamlFaults,
  json: jsonFaults,
  jsonl: (text) => text.trimEnd().split("\n").flatMap(jsonFaults),
  js: (source) => sourceFaults(source, "js"),
  ts: (source) => sourceFaults(source, "ts"),
};

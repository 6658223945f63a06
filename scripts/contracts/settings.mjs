import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { settingGroups } from "../../packages/cli/src/settings.ts";
import { defaultLimits } from "../../packages/protocol/src/limits.ts";
import { variableOf } from "../../packages/service-kit/src/settings.ts";

const catalog = "packages/cli/src/settings.ts";
const listed = settingGroups.flatMap(({ settings }) => Object.keys(settings));
const limits = Object.keys(defaultLimits).map(variableOf);
const foundIn = (file, pattern) => [...new Set(readFileSync(file, "utf8").match(pattern))];
const scriptVariables = [
  ...foundIn("packages/cli/src/commands/exec.ts", /(?<=^ {4})[A-Z_]+(?=:)/gm),
  // A script passes these on to the commands that act as its task, and empties the fence to act as itself.
  ...foundIn("packages/sdk/src/scripts/script-task.ts", /(?<=run\(\{.*)REACH_\w+(?=:)/g),
];
/** Programs that start a service learn its addresses from these. */
const readyVariables = foundIn("packages/cli/src/commands/service.ts", /(?<=variable: "|\{ )REACH_\w+/g);

export const settingsSnapshot = () => [
  "",
  ...[...new Set([...listed, ...limits])].sort().map((variable) => `reads ${variable}`),
  "",
  ...scriptVariables.toSorted().map((variable) => `gives a script ${variable}`),
  "",
  ...readyVariables.toSorted().map((variable) => `a ready line gives ${variable}`),
];

function variablesInSource() {
  const files = ["packages/*/src/*", "services/*/src/*", ":!*.test.ts", ":!*.suite.ts", `:!${catalog}`];
  const args = ["grep", "--untracked", "-hoE", "(^|[^A-Z_])REACH_[A-Z0-9_]+", "--", ...files];
  return [...new Set(spawnSync("git", args, { encoding: "utf8" }).stdout.match(/REACH_\w+/g))];
}

/** Faults of the catalog. A name in the source may be the start of several, which the code then puts together. */
export function unlistedSettings(used = variablesInSource()) {
  const stem = (variable) => variable.replace(/_?\*?$/, "");
  const isUnder = (prefix, variable) => `${variable}_`.startsWith(`${stem(prefix)}_`);
  const known = [...listed, ...limits, ...scriptVariables, ...readyVariables];
  const unlisted = used.filter(
    (variable) =>
      !variable.startsWith("REACH_TEST_") &&
      !known.some((one) => isUnder(variable, one) || (one.endsWith("*") && isUnder(one, variable))),
  );
  const unused = listed.filter(
    (one) => one.startsWith("REACH_") && !used.some((variable) => isUnder(variable, stem(one))),
  );
  const rewrite = 'then run "npm run generate:contracts"';
  return [
    ...unlisted.map((variable) => `The code names ${variable}. Describe it in ${catalog}, ${rewrite}.`),
    ...unused.map((variable) => `No code reads ${variable}. Take it out of ${catalog}, ${rewrite}.`),
  ];
}

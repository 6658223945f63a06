import { readFileSync } from "node:fs";
import { settingGroups } from "../../packages/cli/src/settings.ts";
import { defaultLimits } from "../../packages/protocol/src/limits.ts";
import { maxTimerMs } from "../../packages/protocol/src/timing.ts";
import { ceilings, variableOf } from "../../packages/service-kit/src/settings.ts";
import { code, commentsOn, notice, table } from "./markdown.mjs";

const limitsSource = "packages/protocol/src/limits.ts";
const units = { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1_000, ms: 1 };

function shown(name, value) {
  const [unit, size] = Object.entries(units).find(([, size]) => value % size === 0);
  return name.endsWith("Ms") && value >= 60_000 ? `${value} (${value / size} ${unit})` : value;
}

function section({ title, page, settings }) {
  const rows = Object.entries(settings).map(([name, [sets, usual]]) => [code(name), usual, sets]);
  return `## ${title}\n\nMore in [${page.split(".")[0]}](${page}).\n\n${table(["Variable", "Default", "Is"], rows)}`;
}

/** The fixed limits are spread over the code, so their section is kept as it is written. */
export function settingsPage() {
  const meanings = commentsOn(limitsSource, Object.keys(defaultLimits));
  const asVariables = (text) =>
    text.replace(/`(\w+)`/g, (all, name) => (name in defaultLimits ? code(variableOf(name)) : all));
  const rows = Object.entries(defaultLimits).map(([name, value]) => [
    code(variableOf(name)),
    shown(name, value),
    ceilings[name] && shown(name, ceilings[name]),
    asVariables(meanings[name]),
  ]);
  return `${notice(`packages/cli/src/settings.ts and ${limitsSource}, down to "Fixed limits"`)}

# Settings

Settings are environment variables. A service checks them at start, one by one and against each other, and names the one that is
wrong. Give every service of a mesh the same ones.

${settingGroups.map(section).join("\n\n")}

## Limits that can be set

Each is a whole number, in milliseconds if its name ends in \`_MS\`, and unless the table says otherwise at most ${maxTimerMs}.

${table(["Variable", "Default", "At most", "Is"], rows, ["---", "--:", "--:", "---"])}

${readFileSync("docs/settings.md", "utf8").match(/^## Fixed limits\n.*/ms)[0]}`;
}

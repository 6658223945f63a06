import { quote } from "@agent-reach/protocol";
import type { Claim, Range } from "@agent-reach/store";
import { keys } from "../keys.ts";
import { child } from "../rules/children/rule.ts";
import { holderOf, isFinal, type TaskRecord } from "../task/record.ts";
import type { Blockers, Cause } from "./cause.ts";
import type { Survey } from "./survey.ts";

const page = 100;

export async function whyClaimed(survey: Survey, record: TaskRecord, claim: Claim, named: number): Promise<Cause> {
  const { id, state, awaiting } = record;
  const { agent, instance } = holderOf(claim);
  const handler = `its handler on ${quote(agent)} (instance ${instance})`;
  const reason = state === "suspended" ? "children" : "handler";
  // The roster alone may not have heard yet of an instance that has just come.
  if (!survey.roster.members.has(instance) && (await survey.parts.epochs.read(instance)).standing !== "attached") {
    return {
      reason,
      message: `${handler} is out of touch: the attempt is lost unless the instance comes back`,
      nextStep: "wait: the mesh gives the instance up within a lease, and then retries the task if it may",
    };
  }
  if (reason === "handler") {
    return {
      reason,
      message: `${handler} has not finished`,
      nextStep: `follow it with "reach watch ${id}"; if it hangs, "reach cancel ${id}" stops it`,
    };
  }
  const awaited = awaiting && { ids: awaiting.slice(0, named), partial: awaiting.length > named };
  if (awaited && !awaited.partial && (await haveEnded(survey, awaited.ids))) {
    return {
      reason,
      message: `what ${handler} waited for has ended, and it has not yet gone on`,
      nextStep: "wait: if its process or its router has died, the mesh finds that out within a lease",
    };
  }
  return {
    reason,
    message: `${handler} waits for a child`,
    nextStep: `"reach why ${id}" finds the one that blocks, and "reach trace ${id}" shows them all`,
    blockers: named > 0 ? (awaited ?? (await unfinishedChildren(survey, id, named))) : undefined,
  };
}

async function haveEnded(survey: Survey, ids: readonly string[]): Promise<boolean> {
  const tasks = await Promise.all(ids.map((id) => survey.task(id)));
  return tasks.length > 0 && tasks.every((task) => !task || isFinal(task.record.state));
}

/** Children stay among the followers once they have ended, so the unfinished ones must be searched for. */
async function unfinishedChildren(survey: Survey, id: string, named: number): Promise<Blockers> {
  const found = new Set<string>();
  /** Gives whether there are more followers. */
  async function search(part: Pick<Range, "offset" | "reverse">): Promise<boolean> {
    const followers = await survey.range({ index: keys.followers(id), limit: page, ...part });
    const children = followers.filter(({ member }) => member.startsWith(`${child}:`));
    const tasks = await Promise.all(children.map(({ member }) => survey.task(member.slice(child.length + 1))));
    for (const task of tasks) if (task && !isFinal(task.record.state)) found.add(task.record.id);
    return followers.length === page;
  }
  let more = await search({});
  for (let offset = page; more && found.size < named && survey.affords(page); offset += page) {
    more = await search({ offset });
  }
  // Children mostly end in the order in which they were made.
  if (more && found.size === 0) await search({ reverse: true });
  return { ids: [...found].slice(0, named), partial: more || found.size > named };
}

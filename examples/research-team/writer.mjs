// Leads the work, and writes the report. It asks for capabilities, never for agents, and only ids pass through its calls.
import { connect, PermanentError } from "agent-reach";
import { stayOnDuty } from "./on-duty.mjs";
import { complete } from "./stand-in-model.mjs";

const budgets = [1_500, 6_000, 24_000, 96_000];

async function lead({ folder }, task) {
  const { decision, sources } = await task.call("research.collect", { folder });
  const cleaned = await Promise.all(sources.map((id) => task.call("research.clean", null, { context: id, key: id })));
  const analysis = await task.call("research.analyse", { cleaned });
  return task.call("research.write", { needs: [decision, analysis] }, { context: analysis });
}

/** The smallest prompt that has whole what the report needs. The documents get what room is left. */
async function promptFrom(id, needs) {
  for (const maxTokens of budgets) {
    const prompt = await mesh.context.assemble(id, { maxTokens });
    if (needs.every((needed) => prompt.whole.includes(needed))) return prompt;
  }
  throw new PermanentError(`the analysis takes over ${budgets.at(-1)} tokens; choose a smaller folder`);
}

async function write({ needs }, task) {
  const prompt = await promptFrom(task.context.id, needs);
  task.progress({ promptTokens: prompt.tokens });
  const report = await mesh.context.write({
    type: "final_result",
    content: complete(prompt.text),
    summary: "the report",
  });
  return report.id;
}

const mesh = await connect();
await mesh.serve({ name: "writer", capabilities: { "research.report": lead, "research.write": write } });
stayOnDuty(mesh);

// npm run demo:refund [-- [ORDER...] [--approve | --reject]]: three agents settle refunds, and finance has the last word.
import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { onStage } from "../stage.mjs";
import { orderAgent } from "./orders.mjs";
import { paymentAgent } from "./payments.mjs";
import { riskAgent } from "./risk.mjs";

async function financeApproves({ approve, reject }) {
  if (approve || reject) return !reject;
  if (!process.stdin.isTTY) {
    console.error("\nWith no terminal to ask at, this program approves in finance's place; --reject refuses.");
    return true;
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const reply = await terminal.question("\nYou are finance. Approve it? [y/N] ").finally(() => terminal.close());
  return /^y/i.test(reply.trim());
}

/** With authentication on, only a token says who answers. */
async function settingsOfFinance(mesh) {
  if (!(await mesh.whoami()).rights) return {};
  const { token } = await mesh.tokens.create("finance", { answer: ["payment.refund"], expiresInMs: 60_000 });
  return { REACH_TOKEN: token };
}

async function enquire({ mesh, reach, reachWith }, orderId, flags) {
  console.log(`\n# Order ${orderId}`);
  const run = await mesh.submit("refund.enquire", { orderId }, { labels: { order: orderId } });
  const { traceId } = await run.get();
  const outcome = run.result().then(
    ({ refunded, refund }) => (refunded ? `refunded ${refund.cents} cents as ${refund.id}` : "no refund is due"),
    (error) => `not refunded: ${error.message}`,
  );
  while (!(await Promise.race([outcome, sleep(100)]))) {
    const [question] = (await mesh.questions({ traceId })).questions;
    if (!question) continue;
    await reach("questions", question.id);
    const verdict = (await financeApproves(flags)) ? "--approve" : "--reject";
    await reachWith(await settingsOfFinance(mesh), "answer", question.id, verdict, "--identity", "finance");
  }
  await reach("trace", run.id);
  console.log(`\n${orderId}: ${await outcome}`);
}

await onStage({ folder: new URL(".", import.meta.url), identity: "support-desk" }, async (stage) => {
  const options = { approve: { type: "boolean" }, reject: { type: "boolean" } };
  const { values: flags, positionals: orders } = parseArgs({ options, allowPositionals: true });
  if (flags.approve && flags.reject) throw new Error("give --approve or --reject, not both");
  await Promise.all([orderAgent, paymentAgent, riskAgent].map((agent) => stage.mesh.serve(agent)));
  await stage.reach("apply", "refund.yaml");
  for (const orderId of orders.length > 0 ? orders : ["A-1001", "A-1002"]) await enquire(stage, orderId, flags);
});

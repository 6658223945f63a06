// npm run demo:review [-- FILE]: a writer revises some JavaScript until three reviewers, or their arbiter, accept it.
import { readFile } from "node:fs/promises";
import { onStage } from "../stage.mjs";
import { agents } from "./agents.mjs";

await onStage({ folder: new URL(".", import.meta.url), identity: "developer" }, async ({ mesh, reach }) => {
  const code = await readFile(process.argv[2] ?? new URL("draft.txt", import.meta.url), "utf8");
  await Promise.all(agents.map((agent) => mesh.serve(agent)));
  await reach("apply", "review.yaml");

  const run = await mesh.submit("code.improve", { code });
  await run.result().catch(() => {});
  await reach("trace", run.id);

  const { entries } = await mesh.context.search("", { type: "decision", traceId: (await run.get()).traceId });
  for (const [at, { content }] of entries.reverse().entries()) {
    console.log(
      `\nRound ${at + 1}: ${content.verdict}, by ${content.by}${content.reason ? ` (${content.reason})` : ""}`,
    );
    for (const { agent, verdict, reason } of content.ballots) console.log(`  ${agent}: ${verdict} (${reason})`);
  }
  console.log(`\n${(await run.result()).code}`);
});

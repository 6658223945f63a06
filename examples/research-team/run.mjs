// npm run demo [-- FOLDER]: five processes turn a folder of text files into a report.
// They use the mesh at REACH_URL, or else a throwaway one.
import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { connect } from "agent-reach";
import { startMesh } from "agent-reach/testing";

const beside = (path, base = import.meta.url) => fileURLToPath(new URL(path, base));
/** What was started, to be stopped in the reverse order. */
const started = [];

function chosenFolder([given, ...others]) {
  if (others.length > 0) throw new Error("give one folder, in quotes if its name has spaces");
  const folder = given === undefined ? beside("sources") : resolve(given);
  const found = statSync(folder, { throwIfNoEntry: false });
  if (!found) throw new Error(`there is no folder ${folder}; name one that holds text files, or none for the samples`);
  if (!found.isDirectory()) throw new Error(`${folder} is a file; name the folder that holds it`);
  return folder;
}

/** Starts a member in a process of its own. */
function hire(member, env) {
  const child = fork(beside(`${member}.mjs`), { env });
  const left = once(child, "exit");
  const quit = left.then(() => Promise.reject(new Error(`the ${member} stopped early`)));
  return { ready: once(child, "message"), quit, dismiss: () => child.kill() && left };
}

async function research(folder) {
  const env = { ...process.env };
  if (!env.REACH_URL) {
    console.error("Starting a throwaway mesh...");
    const throwaway = await startMesh();
    started.push(() => throwaway.close());
    env.REACH_URL = throwaway.url;
  }
  const mesh = await connect({ url: env.REACH_URL, identity: "user" });
  started.push(() => mesh.close());

  console.error(`Starting a collector, two cleaners, an analyst and a writer, to read ${folder}\n`);
  const team = ["collector", "cleaner", "cleaner", "analyst", "writer"].map((member) => hire(member, env));
  started.push(() => Promise.all(team.map(({ dismiss }) => dismiss())));
  const unlessOneQuits = (work) => Promise.race([work, ...team.map(({ quit }) => quit)]);
  await unlessOneQuits(Promise.all(team.map(({ ready }) => ready)));

  const goal = await mesh.context.write({ type: "task_goal", content: { folder }, summary: "report on a folder" });
  const task = await mesh.submit("research.report", { folder }, { context: goal.id });
  started.push(() => task.cancel());
  const report = await mesh.context.get(await unlessOneQuits(task.result()));
  console.log(report.content);

  const cli = beside("cli.js", import.meta.resolve("agent-reach"));
  for (const args of [
    ["trace", task.id],
    ["context", "chain", report.id],
  ]) {
    const { stdout } = await promisify(execFile)(process.execPath, [cli, ...args], { env });
    console.log(`\n$ reach ${args.join(" ")}\n${stdout.trimEnd()}`);
  }
}

const interrupted = new Promise((_, reject) => {
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => reject(new Error("interrupted")));
});
// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", () => {});
try {
  await Promise.race([research(chosenFolder(process.argv.slice(2))), interrupted]);
} catch (error) {
  let cause = error;
  while (cause.cause?.reason) cause = cause.cause;
  console.error(`demo: ${cause.message.replace(/\p{Cc}/gu, " ")}`);
  process.exitCode = 1;
}
for (const stop of started.reverse()) await stop().catch(() => {});
process.stdout.write("", () => process.exit());

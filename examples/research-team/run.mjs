// npm run demo [-- [FOLDER] [--wrong-figure]]: five processes turn a folder of text files into a report.
// They use the mesh at REACH_URL, or else a throwaway one.
import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";
import { connect } from "agent-reach";
import { startMesh } from "agent-reach/testing";
import { commission, samples, startTeam } from "./team.mjs";
import { measureTokens } from "./tokens.mjs";

const cli = fileURLToPath(new URL("cli.js", import.meta.resolve("agent-reach")));
/** What was started, to be stopped in the reverse order. */
const started = [];

function chosenFolder([given, ...others]) {
  if (others.length > 0) throw new Error("give one folder, in quotes if its name has spaces");
  const folder = given === undefined ? samples : resolve(given);
  const found = statSync(folder, { throwIfNoEntry: false });
  if (!found) throw new Error(`there is no folder ${folder}; name one that holds text files, or none for the samples`);
  if (!found.isDirectory()) throw new Error(`${folder} is a file; name the folder that holds it`);
  return folder;
}

/** Checks the report as a reader would: the first figure that it quotes and no source gives. */
async function wrongFigureIn(report, mesh) {
  const figuresIn = (text) => text.match(/\b\d\d,?\d{3}\b/g) ?? [];
  const sources = (await mesh.context.chain(report.id)).filter(({ type }) => type === "artifact");
  const given = new Set(sources.flatMap(({ content }) => figuresIn(`${content.file} ${content.text}`)));
  const [quoted = ""] = /(?<=^## Figures\n\n)(?:.+\n)+/m.exec(report.content) ?? [];
  return figuresIn(quoted).find((figure) => !given.has(figure));
}

async function show(args, env) {
  const { stdout } = await promisify(execFile)(process.execPath, [cli, ...args], { env });
  console.log(`\n$ reach ${args.join(" ")}\n${stdout.trimEnd()}`);
}

async function research() {
  const { values, positionals } = parseArgs({
    options: { "wrong-figure": { type: "boolean" } },
    allowPositionals: true,
  });
  const folder = chosenFolder(positionals);
  const env = { ...process.env };
  if (!env.REACH_URL) {
    console.error("Starting a throwaway mesh...");
    const throwaway = await startMesh();
    started.push(() => throwaway.close());
    env.REACH_URL = throwaway.url;
  }
  const mesh = await connect({ url: env.REACH_URL, identity: "user" });
  started.push(() => mesh.close());

  console.error(`Starting a collector, two cleaners, an analyst and a writer, to read ${folder}`);
  console.error("No model is called: a fixed program stands in for one, and writes from the assembled prompt alone.\n");
  const team = startTeam(env, { careless: values["wrong-figure"] });
  started.push(team.dismiss);
  await team.ready;

  const task = await commission(mesh, folder);
  started.push(() => task.cancel());
  const report = await mesh.context.get(await team.unlessOneQuits(task.result()));
  console.log(report.content);
  await show(["trace", task.id], env);
  await show(["context", "chain", report.id], env);

  const { calls, byReference, pasted } = await measureTokens(mesh, task.id);
  console.log(`\nTokens in ${calls} calls (o200k_base; tokens.mjs defines both):`);
  console.log(`  ${byReference} by reference: inputs, outputs, entries written and read, and the assembled prompt`);
  console.log(`  ${pasted} with the whole history pasted into each call, in place of what was read`);

  if (!values["wrong-figure"]) return console.error("\nWith --wrong-figure, an agent slips and one command finds it.");
  const figure = await wrongFigureIn(report, mesh);
  if (!figure) return console.log("\nThe report quotes no figure in the tens of thousands that was miscopied.");
  console.log(`\nThe report says ${figure}, and no source does. Who introduced it?`);
  await show(["context", "chain", report.id, "--find", figure], env);
}

const interrupted = new Promise((_, reject) => {
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => reject(new Error("interrupted")));
});
// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", () => {});
try {
  await Promise.race([research(), interrupted]);
} catch (error) {
  let cause = error;
  while (cause.cause?.reason) cause = cause.cause;
  console.error(`demo: ${cause.message.replace(/\p{Cc}/gu, " ")}`);
  process.exitCode = 1;
}
for (const stop of started.reverse()) await stop().catch(() => {});
process.stdout.write("", () => process.exit());

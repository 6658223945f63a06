// `npm run cluster`: a throwaway cluster of separate local processes.
import { Command } from "commander";
import { startCluster } from "./reach-processes.mjs";

const { port } = new Command("npm run cluster --")
  .description(
    "Runs Redis, NATS, Postgres, the registry, the hub, two routers, an orchestrator, a bridge and a gateway on loopback, until interrupted.",
  )
  .option("--port <number>", "the first router's port; 0 picks a free one, as every other process does", "0")
  .addHelpText(
    "after",
    "\nEvery service is given this environment, so REACH_* settings such as REACH_ADMIN_TOKEN hold there.",
  )
  .parse()
  .opts();

// Ctrl-C arrives twice, from the terminal and from npm, so the handlers stay.
const interrupted = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
});

const cluster = await startCluster({ routerPorts: [port, 0], orchestrators: 1, bridges: 1, gateway: true }).catch(
  (error) => {
    console.error(error.message);
    process.exit(1);
  },
);

let stopping = false;
for (const member of cluster.members) {
  console.error(
    `${member.name.padEnd(14)} pid ${member.pid}  ${member.url}  ${member.settings?.REACH_HTTP_URL ?? ""}`.trimEnd(),
  );
  if (member.process) {
    process.stderr.write(member.stderr());
    member.process.stderr.on("data", (text) => process.stderr.write(text));
  }
  // The rest stay up: killing one process to see the mesh cope is a use of this script.
  member.exited.then(({ code, signal }) => {
    if (!stopping) console.error(`${member.name} ended (${signal ?? `code ${code}`}) and is not restarted`);
  });
}
console.log(["ready", ...Object.entries(cluster.settings).map((setting) => setting.join("="))].join(" "));

await Promise.race([interrupted, Promise.all(cluster.members.map(({ exited }) => exited))]);
stopping = true;
await cluster.stop();

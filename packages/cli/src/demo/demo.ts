import { adminTokensOf, defaultPort, messageOf, shellWord } from "@agent-reach/protocol";
import { type ConnectOptions, connect } from "@agent-reach/sdk";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { serveDemoAgents } from "./agents.ts";
import { type FirstTask, runFirstTask, sample } from "./first-task.ts";
import { invocationOf } from "./invocation.ts";
import { playScenery } from "./scenery.ts";

/** Serves the demo agents, and keeps them at work. `tour` says what to try. */
export async function startDemo(
  own: ConnectOptions & { url: string },
  gatewayUrl: string,
  mayConfigure: boolean,
): Promise<{ tour: string; stop(): Promise<void> }> {
  const mesh = await connect({ ...own, identity: "demo" });
  await serveDemoAgents(mesh);
  const first = await runFirstTask(mesh);
  const ending = new AbortController();
  playScenery(mesh, mayConfigure, ending.signal).catch((error) => {
    if (!ending.signal.aborted) note(`The demo has stopped making calls: ${printable(messageOf(error))}`);
  });
  return {
    tour: tourOf(own.url, gatewayUrl, first),
    stop() {
      ending.abort();
      return mesh.close({ timeoutMs: 1000 });
    },
  };
}

function tourOf(url: string, gatewayUrl: string, first: FirstTask): string {
  const { env } = process;
  const { setUp, reach } = invocationOf(process.argv[1] as string, process.cwd(), env);
  const input = shellWord(JSON.stringify(sample));
  // No comments among them: zsh takes a pasted "#" for an argument.
  const commands = [
    ...setUp,
    ...(url !== `127.0.0.1:${defaultPort}` || env.REACH_URL ? [`export REACH_URL=${shellWord(url)}`] : []),
    ...(env.REACH_NAMESPACE ? [`export REACH_NAMESPACE=${shellWord(env.REACH_NAMESPACE)}`] : []),
    ...(adminTokensOf(env).length > 0 ? ['export REACH_TOKEN="$REACH_ADMIN_TOKEN"'] : []),
    `${reach} agents`,
    `${reach} call demo.count '{"text":"hello, mesh"}'`,
    `${reach} call demo.read ${input} --stream`,
    `${reach} call demo.digest ${input}`,
    ...("taskId" in first ? [`${reach} trace ${first.taskId}`, `${reach} context chain ${first.entryId}`] : []),
  ];
  const curl = [
    `curl ${shellWord(`${gatewayUrl}/v1/call/demo.count`)} -d '{"text":"hello, mesh"}'`,
    ...(env.REACH_NAMESPACE
      ? [`-H ${shellWord(`Reach-Namespace: ${encodeURIComponent(env.REACH_NAMESPACE.trim())}`)}`]
      : []),
    ...(adminTokensOf(env).length > 0 ? ['-H "Authorization: Bearer $REACH_TOKEN"'] : []),
  ];
  return [
    "\nDemo agents are at work. The console shows them, and its inbox has something for you. Try these in another terminal:\n",
    ...commands.map((command) => `  ${printable(command)}`),
    `\nThe same over HTTP: ${printable(curl.join(" "))}`,
    ...("hindrance" in first ? [`\nThe demo's first task did not get through: ${printable(first.hindrance)}`] : []),
  ].join("\n");
}

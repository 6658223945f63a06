import { HandshakeFailure, NoAnswer, ReachError } from "@agent-reach/protocol";
import { type CloseOptions, type CloseReason, checkCloseOptions, ServedAgent } from "./agent/agent.ts";
import type { ServeOptions } from "./agent/definition.ts";
import { Runner } from "./agent/runner.ts";
import { auditing } from "./audit/calls.ts";
import { batches } from "./batches/batches.ts";
import { Caller } from "./caller/caller.ts";
import { submitMany } from "./caller/submit-many.ts";
import { listTasks } from "./caller/task-list.ts";
import type { TaskOptions } from "./caller/task-options.ts";
import { configuration } from "./config/config.ts";
import { Connection, closedError } from "./connection/connection.ts";
import { currentTask, outsideTask } from "./connection/current-task.ts";
import { type ConnectOptions, readSettings } from "./connection/settings.ts";
import { needingMesh } from "./connection/under-test.ts";
import { boards } from "./context/board.ts";
import { contextOf } from "./context/context.ts";
import { projects } from "./context/projects.ts";
import { EntryReader } from "./context/reader.ts";
import { EntryWriter } from "./context/writer.ts";
import { diagnosis } from "./diagnosis/diagnosis.ts";
import { MeshLog } from "./durable/mesh-log.ts";
import { Steps } from "./durable/steps.ts";
import type { Mesh } from "./mesh.ts";
import { monitoring } from "./monitoring/calls.ts";
import { Notices } from "./notices/notices.ts";
import { operations } from "./operations/operations.ts";
import { type Planning, planning } from "./planning/planning.ts";
import { questions } from "./questions/calls.ts";
import { forgetCapability, listCapabilities } from "./registry/capabilities.ts";
import { listInstances, watchInstances } from "./registry/instances.ts";
import { listProfiles } from "./registry/profiles.ts";
import { listSchedules } from "./schedules/schedules.ts";
import { together } from "./together/calls.ts";
import { identities, whoami } from "./tokens/calls.ts";
import { findCallable } from "./tools/find.ts";
import { listTools } from "./tools/list.ts";
import type { ReadJson } from "./values/json.ts";

/** Connects to a mesh. It fails with `UNAVAILABLE` if none of its routers answers; later it reconnects for ever. */
export async function connect(options: ConnectOptions = {}): Promise<Mesh> {
  const connection = new Connection(readSettings(options));
  return assemble(connection, await openCaller(connection, JSON.parse), JSON.parse);
}

export async function openCaller(connection: Connection, read: ReadJson): Promise<Caller> {
  try {
    if (connection.namespace === "") {
      const { namespace, identity } = await whoami(connection, { patienceMs: 0 });
      connection.self = { namespace, identity };
    }
    const caller = new Caller(connection, read);
    await caller.open();
    return caller;
  } catch (cause) {
    connection.close();
    if (!(cause instanceof NoAnswer) || cause instanceof HandshakeFailure) throw cause;
    const advice = 'start one with "reach dev", or set REACH_URL to the address of one that runs';
    throw new ReachError("UNAVAILABLE", `no mesh answers at ${connection.addresses.join(", ")}; ${advice}`, { cause });
  }
}

export function assemble(connection: Connection, caller: Caller, read: ReadJson): Mesh {
  const { namespace } = connection;
  const reader = new EntryReader(connection, read);
  const writer = new EntryWriter(connection, reader, read);
  const parts = { connection, read, reader };
  const notices = new Notices(connection, read);
  const steps = new Steps(new MeshLog(connection, caller, read));
  const runner = new Runner(connection, caller, steps, reader, read);
  const agents = new Set<ServedAgent>();
  let closing = false;

  /** The types of inputs and outputs are only what `Capabilities` declares, so here they are asserted. */
  const starter = <Method>(how: "call" | "submit"): Method =>
    ((capability: string, input: unknown, options?: TaskOptions) => {
      const task = currentTask(namespace);
      return (task?.standIns?.children ?? caller)[how](capability, input, options, task);
    }) as Method;

  function onClosed(agent: ServedAgent, reason: CloseReason): void {
    agents.delete(agent);
    // The program did not ask for this, so it will not close the connection, which must not keep it from ending.
    if (reason !== "closed" && agents.size === 0) caller.keepAlive(false);
    else if (agents.size === 0 && !closing) caller.keepAlive(true);
  }

  async function closeAll(options: CloseOptions): Promise<void> {
    // Handlers that are finishing may still call, publish and write, so all else outlasts them.
    await Promise.all([...agents].map((agent) => agent.close(options)));
    await Promise.all([notices.close(), writer.flushed()]);
    await caller.close();
    connection.close();
  }

  const rest = needingMesh<Omit<Mesh, keyof Planning | "call" | "submit" | "tools" | "close">>("mesh", {
    ...auditing(connection, read),
    ...batches(connection, read),
    ...boards(parts),
    ...projects(parts),
    ...questions(connection, read),
    ...together({ connection, caller, steps, writer }),
    ...configuration(connection),
    ...identities(connection),
    ...diagnosis(connection, read),
    ...monitoring(connection),
    ...operations(connection, caller),
    namespace,
    context: contextOf(parts, writer),
    async serve(options) {
      if (closing) throw closedError();
      const agent = new ServedAgent({ connection, runner, notices, onClosed }, options as ServeOptions);
      if (agents.add(agent).size === 1) caller.keepAlive(true);
      await agent.open();
      if (agents.has(agent)) caller.closeUntilUsed();
      return agent;
    },
    stream: ((capability: string, input: unknown, options?: TaskOptions) =>
      caller.stream(capability, input, options, currentTask(namespace))) as Mesh["stream"],
    submitMany: ((items, options) => submitMany(caller, items, options, currentTask(namespace))) as Mesh["submitMany"],
    task: ((id) => caller.handle(id)) as Mesh["task"],
    tasks: (filter) => listTasks(connection, filter),
    agents: (filter) => listInstances(connection, filter),
    watchAgents: (filter) => watchInstances(connection, filter),
    capabilities: (name) => listCapabilities(connection, name),
    profiles: (filter) => listProfiles(connection, filter),
    find: (text, options) => findCallable(connection, text, options),
    forgetCapability: (name, version) => forgetCapability(connection, name, version),
    schedules: () => listSchedules(connection),
    publish: (topic, data, options) => notices.publish(topic, data, options),
    broadcast: (data, options) => notices.broadcast(data, options),
    subscribe: (pattern, handler, options) => notices.subscribe(pattern, handler, options),
  });

  return {
    ...rest,
    ...planning(starter("call")),
    call: starter("call"),
    submit: starter("submit"),
    tools: (options) => listTools(connection, caller, options),
    async close(options = {}) {
      checkCloseOptions(options);
      closing = true;
      const closed = outsideTask(() => closeAll(options));
      // A handler that waited would wait for itself.
      if (!notices.isHandling && ![...agents].some((agent) => agent.isHandling)) await closed;
    },
  };
}

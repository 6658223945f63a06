import type { ReachError } from "@agent-reach/protocol";
import type { Agent, CloseOptions } from "./agent/agent.ts";
import type { Schemas, ServeOptions } from "./agent/definition.ts";
import type { Audit } from "./audit/audit.ts";
import type { Batches } from "./batches/batch.ts";
import type { CapabilityName, OutputOf } from "./caller/capabilities.ts";
import type { TaskEvent } from "./caller/events.ts";
import type { TaskHandle } from "./caller/handle.ts";
import type { TaskFilter, TaskPage } from "./caller/task-list.ts";
import type { SubmitManyOptions, TaskArguments, TaskRequest } from "./caller/task-options.ts";
import type { Configuration } from "./config/config.ts";
import type { Boards } from "./context/board.ts";
import type { Context } from "./context/context.ts";
import type { Projects } from "./context/projects.ts";
import type { Diagnosis } from "./diagnosis/diagnosis.ts";
import type { Monitoring } from "./monitoring/monitoring.ts";
import type { Notice, PublishOptions, PublishOutcome, SubscribeOptions, Subscription } from "./notices/notices.ts";
import type { Operations } from "./operations/operations.ts";
import type { Planning } from "./planning/planning.ts";
import type { Questions } from "./questions/questions.ts";
import type { CapabilityOffering } from "./registry/capabilities.ts";
import type { AgentFilter, InstanceInfo, WatchAgentsOptions } from "./registry/instances.ts";
import type { Profile, ProfileFilter } from "./registry/profiles.ts";
import type { ScheduleInfo } from "./schedules/schedules.ts";
import type { Together } from "./together/together.ts";
import type { Identities } from "./tokens/tokens.ts";
import type { FindOptions, FoundCapability } from "./tools/find.ts";
import type { Tools, ToolsOptions } from "./tools/tools.ts";

/**
 * A connection to one namespace of a mesh. It moves to another router by itself, and every failure is a `ReachError`.
 * Inside a handler it acts as that handler's task, so the tasks that it starts are children.
 */
export interface Mesh
  extends Audit,
    Batches,
    Boards,
    Configuration,
    Diagnosis,
    Identities,
    Monitoring,
    Operations,
    Planning,
    Projects,
    Questions,
    Together {
  readonly namespace: string;
  readonly context: Context;

  /** Runs an agent in this process. It resolves once the agent can be called through any router. */
  serve<Inputs extends Schemas, Outputs extends Schemas>(options: ServeOptions<Inputs, Outputs>): Promise<Agent>;

  /** Runs a task and gives its output. It fails with `NO_AGENT` if no live instance matches for 15 s. */
  call<Name extends CapabilityName>(capability: Name, ...rest: TaskArguments<Name>): Promise<OutputOf<Name>>;

  /**
   * A call that yields its events. The last is the final state, with the output; after it, a task's error is thrown.
   * The task starts with the loop, and leaving the loop early cancels it.
   */
  stream<Name extends CapabilityName>(
    capability: Name,
    ...rest: TaskArguments<Name>
  ): AsyncGenerator<TaskEvent<OutputOf<Name>>, void>;

  /** Resolves once the task is stored. It waits for an agent for as long as it takes. */
  submit<Name extends CapabilityName>(
    capability: Name,
    ...rest: TaskArguments<Name>
  ): Promise<TaskHandle<OutputOf<Name>>>;

  /** Gives a handle or an error for each item, in order. */
  submitMany<Name extends CapabilityName>(
    items: Iterable<TaskRequest<Name>> | AsyncIterable<TaskRequest<Name>>,
    options?: SubmitManyOptions,
  ): Promise<(TaskHandle<OutputOf<Name>> | ReachError)[]>;

  /** The handle of a task that any program submitted. */
  task<Output = unknown>(id: string): TaskHandle<Output>;

  /** A page of tasks, unfinished and final alike, newest first. */
  tasks(filter?: TaskFilter): Promise<TaskPage>;

  /** The instances that are live or have recently gone, by agent name. */
  agents(filter?: AgentFilter): Promise<InstanceInfo[]>;

  /** Yields the matching instances, then each again whenever it changes. After a break it yields them all again. */
  watchAgents(filter?: WatchAgentsOptions): AsyncGenerator<InstanceInfo, void>;

  /** Every capability that was registered and not forgotten, by name and then newest version first. */
  capabilities(name?: string): Promise<CapabilityOffering[]>;

  /** How well agents have done, by agent, newest version and capability. They lag the tasks by a few seconds. */
  profiles(filter?: ProfileFilter): Promise<Profile[]>;

  /** What this caller may call that fits a request in plain words, the best first. It is empty if nothing fits. */
  find(text: string, options?: FindOptions): Promise<FoundCapability[]>;

  /** What this caller may call, as function-calling definitions for a model, with the means to run its calls. */
  tools(options?: ToolsOptions): Promise<Tools>;

  /** Makes a capability that no live instance offers unknown again. It gives the versions that it forgot. */
  forgetCapability(name: string, version?: string): Promise<string[]>;

  /** The workflows that start by the clock, the next that is due first. */
  schedules(): Promise<ScheduleInfo[]>;

  /** Sends a notice to the topic's subscribers. It makes no task, unless a workflow is set to start on it. */
  publish(topic: string, data?: unknown, options?: PublishOptions): Promise<PublishOutcome>;

  /** Sends a notice to the `onBroadcast` of every instance. */
  broadcast(data?: unknown, options?: PublishOptions): Promise<PublishOutcome>;

  /** Every matching notice that is published after this resolves reaches `handler`, or another member of its group. */
  subscribe<Data = unknown>(
    pattern: string,
    handler: (notice: Notice<Data>) => unknown,
    options?: SubscribeOptions,
  ): Promise<Subscription>;

  /**
   * Drains its agents and closes its subscriptions. Whatever still waits then fails with `CANCELED`, though its task
   * goes on. Afterwards nothing keeps the process alive.
   */
  close(options?: CloseOptions): Promise<void>;
}

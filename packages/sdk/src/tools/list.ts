import { quote, ReachError } from "@agent-reach/protocol";
import { closest } from "fastest-levenshtein";
import type { Caller } from "../caller/caller.ts";
import { type TaskOptions, taskRules } from "../caller/task-options.ts";
import type { Connection } from "../connection/connection.ts";
import { currentTask } from "../connection/current-task.ts";
import { attemptOf } from "../durable/step-scope.ts";
import { currentNotice, runOnNotice } from "../notices/current-notice.ts";
import type { CapabilityInfo } from "../registry/capabilities.ts";
import { checkOptions, type Rules, text, withDefaults } from "../values/options.ts";
import { filterRules, listCallable } from "./callable.ts";
import { inputFrom, signatureOf } from "./signature.ts";
import { type ObjectSchema, perCallOptions, type Tool, type Tools, type ToolsOptions } from "./tools.ts";

type Start = (capability: string, input: unknown, options: TaskOptions) => Promise<unknown>;

const shared = Object.entries(taskRules).filter(([option]) => !perCallOptions.some((own) => own === option));
const toolsRules = { ...Object.fromEntries(shared), ...filterRules } as Rules<ToolsOptions>;

export async function listTools(connection: Connection, caller: Caller, options: ToolsOptions = {}): Promise<Tools> {
  checkOptions("tools", options, toolsRules);
  const { only, except, offline, ...defaults } = options;
  const start = startAsNow(connection, caller, defaults);
  const capabilities = await listCallable(connection, { only, except, offline });
  const tools = capabilities.map((capability) => new MeshTool(capability, start));
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const call: Tools["call"] = async (name, args, options) => {
    text("the tool's name", name);
    const tool = byName.get(name);
    if (!tool) throw unknownTool(name, [...byName.keys()]);
    return tool.call(args, options);
  };
  return Object.defineProperty(tools as Tool[], "call", { value: call }) as Tools;
}

/** A framework may run a tool from a queue of its own, where the async context is lost or is another task's. */
function startAsNow({ namespace }: Connection, caller: Caller, defaults: TaskOptions): Start {
  const owner = currentTask(namespace);
  const notice = currentNotice(namespace, undefined);
  return (capability, input, options) => {
    const current = currentTask(namespace);
    // Within the owner's attempt, the current one knows which step it is in.
    const task = owner && !(current && attemptOf(current) === attemptOf(owner)) ? owner : current;
    const merged = withDefaults(defaults, options);
    if (notice && !owner && !task?.standIns) return runOnNotice(notice, () => caller.call(capability, input, merged));
    return (task?.standIns?.children ?? caller).call(capability, input, merged, task);
  };
}

export function unknownTool(tool: string, known: readonly string[]): ReachError {
  const advice = known.length > 0 ? `the nearest is "${closest(tool.slice(0, 128), known)}"` : "none is on offer";
  return new ReachError("UNKNOWN_CAPABILITY", `there is no tool ${quote(tool)}; ${advice}`);
}

/** All but the definition is behind getters, since model APIs refuse a field that they do not know. */
class MeshTool implements Tool {
  readonly name: string;
  readonly description: string;
  readonly parameters: ObjectSchema;
  readonly #capability: CapabilityInfo;
  readonly #call: Tool["call"];

  constructor(capability: CapabilityInfo, start: Start) {
    const signature = signatureOf(capability);
    this.name = signature.name;
    this.description = signature.description;
    this.parameters = signature.parameters;
    this.#capability = capability;
    this.#call = async (args, options = {}) => {
      checkOptions("a task", options, taskRules);
      return start(capability.name, inputFrom(signature, args), options);
    };
  }

  get capability(): CapabilityInfo {
    return this.#capability;
  }

  get call(): Tool["call"] {
    return this.#call;
  }
}

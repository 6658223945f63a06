// An outside agent's skills as capabilities.
import { AgentSkill } from "@a2a-js/sdk";
import { A2AError } from "@a2a-js/sdk/errors";
import { messageOf, quote, ReachError } from "@agent-reach/protocol";
import {
  type CapabilityDefinition,
  type Mesh,
  PermanentError,
  RetryAfterError,
  type ServeOptions,
} from "@agent-reach/sdk";
import valid from "semver/functions/valid.js";
import { Conversation, type Setting } from "./conversation.ts";
import { type Input, inputSchema, outputSchema } from "./payloads.ts";
import type { Remote } from "./remote.ts";
import { Tethers } from "./tethers.ts";

const maxDescription = 4000;
const maxExamples = 10;

export interface AttachOptions {
  name: string;
  prefix: string;
  /** Gets what goes wrong with nobody to throw to. */
  onTrouble(message: string): void;
}

export interface Attachment {
  /** For `mesh.serve`. */
  card: ServeOptions;
  /** Call it once the agent has drained, and before the mesh closes. */
  close(): Promise<void>;
}

export async function attach(mesh: Mesh, remote: Remote, options: AttachOptions): Promise<Attachment> {
  const { name, prefix } = options;
  const { description, version } = remote.card;
  const onTrouble = (message: string): void =>
    options.onTrouble(remote.withoutSecrets(message).slice(0, maxDescription));
  const tethers = new Tethers(mesh, remote, name, onTrouble);
  const capabilities = capabilitiesOf(prefix, { remote, tethers, onTrouble });
  await tethers.resume();
  return {
    card: {
      name,
      version: valid(version) ?? undefined,
      description: description.slice(0, maxDescription),
      capabilities,
    },
    close: () => tethers.close(),
  };
}

/** An agent whose card lists no skill can still be sent a message. */
function capabilitiesOf(prefix: string, setting: Omit<Setting, "skill">): Record<string, CapabilityDefinition> {
  const { card } = setting.remote;
  const skills = card.skills.length > 0 ? card.skills : [AgentSkill.fromJSON({ id: "message" })];
  const offered = new Map<string, CapabilityDefinition>();
  for (const skill of skills) {
    const name = `${prefix}${skill.id || skill.name}`;
    if (offered.has(name))
      throw new ReachError("INVALID_ARGUMENT", `the agent's card has two skills ${quote(skill.id)}`);
    offered.set(name, {
      description: (skill.description || skill.name || card.description).slice(0, maxDescription),
      examples: skill.examples.slice(0, maxExamples).map((text) => text.slice(0, maxDescription)),
      input: inputSchema,
      output: outputSchema,
      handler: (input, task) =>
        new Conversation({ ...setting, skill }, task).hold(input as Input).catch((error) => {
          throw task.signal.aborted ? task.signal.reason : judged(error, setting.remote);
        }),
    });
  }
  return Object.fromEntries(offered);
}

/** What the agent has refused it would refuse again. No cause is kept, since its stack would repeat the message. */
function judged(error: unknown, { withoutSecrets }: Remote): unknown {
  if (error instanceof ReachError || error instanceof PermanentError || error instanceof RetryAfterError) return error;
  const message = withoutSecrets(messageOf(error));
  if (error instanceof A2AError && error.reason !== "INTERNAL_ERROR") {
    return new PermanentError(`the agent refused the message: ${message}`, { code: error.reason });
  }
  // The SDK has no class for an event that is over its limit.
  const oversized = /^SSE .* exceeded the maximum allowed size/.test(message);
  return oversized
    ? new PermanentError("the agent's first event is over 4 MiB", { code: "TOO_LARGE" })
    : new Error(message);
}

import { messageOf, quote, ReachError, type Resident } from "@agent-reach/protocol";
import { PermanentError, type Task } from "@agent-reach/sdk";
import { type JsonText, type UnopenedCheck, unopenedCheck, type VerbatimMesh } from "@agent-reach/sdk/verbatim";

interface Declared {
  name: string;
  inputSchema?: string | undefined;
}

const inputChecks = new WeakMap<Declared, UnopenedCheck>();

/** The router may have asked an earlier version, and does not open an input that travels by reference. */
export function checkInput(declared: Declared, input: JsonText): void {
  if (declared.inputSchema === undefined) return;
  const check = inputChecks.get(declared) ?? unopenedCheck(declared.name, "input", declared.inputSchema);
  inputChecks.set(declared, check);
  try {
    check(input);
  } catch (error) {
    // Another attempt would only bring the same input.
    throw new PermanentError(messageOf(error), { code: "INVALID_INPUT", cause: error });
  }
}

/** Ends an attempt at a capability that is no longer declared. */
export async function refuseRemoved(resident: Resident, name: string, task: Task, mesh: VerbatimMesh): Promise<never> {
  const { noun, agent: own } = resident;
  const offerings = await mesh.capabilities(name);
  if (offerings.some(({ agent, liveInstances }) => agent !== own && liveInstances > 0)) {
    task.decline(`the ${noun} was removed, and an agent has taken its place`);
  }
  const when =
    task.attempt === 1
      ? "before this task could start; apply it again, and retry the task"
      : "between this task's attempts, so its work may have been done; check that before you apply it again and retry";
  throw new ReachError("NOT_FOUND", `the ${noun} ${quote(name)} was removed ${when}`);
}

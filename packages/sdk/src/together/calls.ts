import { isRefusal, quietly } from "../caller/pending.ts";
import { currentTask } from "../connection/current-task.ts";
import { decide } from "./decide.ts";
import { gather } from "./gather.ts";
import { checkPoll } from "./options.ts";
import { Sitting, type TogetherParts } from "./sitting.ts";
import type { DecideOptions, Together } from "./together.ts";

export function together(parts: TogetherParts): Together {
  async function sit(kind: "gather" | "decide", capability: string, input: unknown, options: DecideOptions) {
    const task = currentTask(parts.connection.namespace);
    try {
      checkPoll(kind, capability, options);
      const sitting = new Sitting(parts, kind, capability, input, options);
      return await (kind === "gather" ? gather(sitting, options) : decide(sitting, input, options));
    } catch (error) {
      // Like a child's failure, it would only come again if the handler were retried.
      if (isRefusal(error)) task?.blameChild(error);
      throw error;
    }
  }
  const method =
    (kind: "gather" | "decide") =>
    (capability: string, input: unknown, options: DecideOptions = {}) => {
      const result = sit(kind, capability, input, options);
      return currentTask(parts.connection.namespace) ? quietly(result) : result;
    };
  return { gather: method("gather"), decide: method("decide") } as Together;
}

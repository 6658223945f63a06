// A target may repeat the callback's URL in anything that it sends, and whoever reads the task must not learn it.
import { withoutCallbackSecrets } from "@agent-reach/protocol";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { type Call, type CallingTask, HttpFailure, type Reply } from "../http/index.ts";

const cleanJson = ({ text, attachments }: JsonText): JsonText =>
  new JsonText(withoutCallbackSecrets(text), attachments);

function clean<Data>(data: Data): Data {
  if (data instanceof JsonText) return cleanJson(data) as Data;
  if (typeof data === "string") return withoutCallbackSecrets(data) as Data;
  if (Array.isArray(data)) return data.map(clean) as Data;
  if (typeof data !== "object" || data === null || Object.getPrototypeOf(data) !== Object.prototype) return data;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [clean(key), clean(value)])) as Data;
}

export async function withoutEchoes<C extends Call>(call: C, request: (call: C) => Promise<Reply>): Promise<Reply> {
  const progress: CallingTask["progress"] = (data) => call.task.progress(clean(data));
  const task = new Proxy(call.task, {
    get: (own, key: keyof CallingTask) => (key === "progress" ? progress : own[key]),
  });
  try {
    return clean(await request({ ...call, task }));
  } catch (error) {
    if (!(error instanceof HttpFailure)) throw error;
    const { code, message, outcome, passing, details } = error;
    throw new HttpFailure(code, clean(message), { outcome, passing, details: clean(details) });
  }
}

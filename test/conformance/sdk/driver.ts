// The runner's side of a driver: an SDK in another process, whose objects a scenario uses as if they were here.
import { AsyncLocalStorage } from "node:async_hooks";
import { createInterface } from "node:readline";
import { startChild } from "../../../scripts/child.mjs";
import { latch } from "./scenario.ts";

/** Every method that a driver must have, with the number of its arguments. Options come after those. */
export const methods = {
  connect: 1,
  close: 0,
  serve: 1,
  update: 0,
  call: 2,
  submit: 2,
  submitMany: 1,
  stream: 2,
  task: 1,
  tasks: 0,
  result: 0,
  get: 0,
  cancel: 1,
  watch: 0,
  next: 0,
  stop: 0,
  progress: 1,
  emit: 1,
  usage: 0,
  decline: 1,
  step: 2,
  recall: 1,
  sleep: 1,
  ask: 1,
  questions: 0,
  answer: 2,
  "context.write": 1,
  "context.get": 1,
  "context.chain": 1,
  publish: 2,
  broadcast: 1,
  subscribe: 2,
  whoami: 0,
  "tokens.create": 1,
  "tokens.revoke": 1,
};

/** An error of the SDK's. `command` lets a handler throw the very one again. */
export class SdkError extends Error {
  constructor(parts: object) {
    super();
    Object.assign(this, parts);
  }
}

export interface DriverCommand {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

export async function startDriver({ command, args, env }: DriverCommand) {
  const child = startChild(command, args, { env, stdio: "pipe" });
  const callbacks: ((...args: unknown[]) => unknown)[] = [];
  const answers = new Map();
  const aborts = new Map();
  /** The call of a callback that a scenario's code is running for. */
  const within = new AsyncLocalStorage<number>();
  const ready = latch();
  let commands = 0;

  const gone = child.exited.then(() => Promise.reject(new Error(`the driver ended:\n${child.stderr()}`)));
  child.process.stdin.on("error", () => {});
  const send = (message: object) => child.process.stdin.write(`${JSON.stringify(message, encode)}\n`);

  function encode(_key: string, value) {
    if (typeof value === "function") return { $callback: callbacks.push(value) - 1 };
    return value?.$object === undefined ? value : { $object: value.$object };
  }

  function decode(_key: string, value) {
    if (value?.$error) return new SdkError(value.$error);
    return value?.$object === undefined ? value : standIn(value);
  }

  function standIn(facts: { $object: number }) {
    const object = { ...facts };
    for (const [method, arity] of Object.entries(methods)) {
      const invoke = (...given) => {
        const args = Array.from({ length: arity }, (_, i) => given[i] ?? null);
        const { mayGiveUp, ...options } = given[arity] ?? {};
        return ask({ on: facts.$object, method, args, options: given[arity] && options, mayGiveUp });
      };
      const [first, second] = method.split(".");
      // A task's `context` is its entry.
      if (second && "attempt" in facts && facts.attempt) continue;
      object[first] = second ? { ...object[first], [second]: invoke } : invoke;
    }
    return object;
  }

  function ask(request: object) {
    const id = ++commands;
    const answer = latch();
    answers.set(id, answer);
    send({ id, in: within.getStore(), ...request });
    const result = Promise.race([answer, gone]).then(({ result = null, error, gaveUp, fault }) => {
      if (fault) error = new Error(`${request.method} failed with an error that is not the SDK's:\n${fault}`);
      if (gaveUp) throw new SdkError({ gaveUp });
      if (error) throw Object.defineProperty(error, "command", { value: id });
      return result;
    });
    // A scenario may await it later, or never.
    result.catch(() => {});
    return Object.assign(result, { giveUp: () => send({ giveUp: id }) });
  }

  async function runCallback({ callback, call, args: [first, task] }) {
    if (task) task.aborted = latch();
    aborts.set(call, task?.aborted);
    try {
      send({ return: call, value: await within.run(call, () => callbacks[callback](first, task)) });
    } catch (thrown) {
      const how = thrown.command ? { kind: "again", command: thrown.command } : { kind: "error", ...thrown };
      send({ throw: call, message: thrown.message, ...how });
    }
  }

  createInterface({ input: child.process.stdout }).on("line", (line) => {
    const message = JSON.parse(line, decode);
    if (message.ready) ready.open(message);
    else if ("callback" in message) runCallback(message);
    else if ("aborted" in message) aborts.get(message.aborted).open(message.reason);
    else answers.get(message.id).open(message);
  });

  const { lacks = [] } = await Promise.race([ready, gone]);
  return { lacks, connect: standIn({ $object: 0 }).connect, stop: () => child.stop("SIGKILL") };
}

// The TypeScript SDK's driver. docs/sdk-conformance.md describes the lines that it reads and writes.
import { AsyncLocalStorage } from "node:async_hooks";
import { createInterface } from "node:readline";
import { connect, PermanentError, ReachError, RetryAfterError } from "agent-reach";

const objects = [{ connect }];
/** By number, each callback that has been called: `{ within, resolve, reject }`. */
const calls = [];
/** By the id of a command. */
const [errors, stoppers] = [new Map(), new Map()];

const facts = "id duplicate attempt requestId traceId caller labels session orderingKey sequence project context".split(
  " ",
);
const send = async (message) => console.log(JSON.stringify(await encode(message)));
const pick = (object, names) => Object.fromEntries(names.map((name) => [name, object[name]]));

async function encode(value) {
  if (typeof value !== "object" || value === null || value instanceof Date) return value;
  if (Array.isArray(value)) return Promise.all(value.map(encode));
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString("base64") };
  if (value instanceof Blob) {
    return {
      $file: Buffer.from(await value.arrayBuffer()).toString("base64"),
      name: value.name,
      mediaType: value.type,
    };
  }
  if (value instanceof ReachError) {
    const parts = pick(value, ["reason", "message", "retryable", "taskId", "code", "details", "handlerStack"]);
    return encode({ $error: { ...parts, cause: value.cause instanceof ReachError ? value.cause : undefined } });
  }
  if (["close", "result", "next", "emit"].some((method) => typeof value[method] === "function")) {
    const shown = "serve" in value ? {} : pick(value, facts);
    return encode({ $object: objects.push(value) - 1, ...shown });
  }
  return Object.fromEntries(await Promise.all(Object.entries(value).map(async ([key, v]) => [key, await encode(v)])));
}

function decode(_key, value) {
  if (typeof value !== "object" || value === null) return value;
  if ("$bytes" in value) return Buffer.from(value.$bytes, "base64");
  if ("$file" in value) return new File([Buffer.from(value.$file, "base64")], value.name, { type: value.mediaType });
  if ("$object" in value) return objects[value.$object];
  if ("$notJson" in value) return new Set();
  if ("$callback" in value) return (...args) => callBack(value.$callback, args);
  return value;
}

function callBack(callback, args) {
  return new Promise((resolve, reject) => {
    const call = calls.push({ within: AsyncLocalStorage.snapshot(), resolve, reject }) - 1;
    const told = send({ callback, call, args });
    const signal = args[1]?.signal;
    signal?.addEventListener("abort", () => told.then(() => send({ aborted: call, reason: signal.reason })));
  });
}

function thrown({ kind, message, code, details, afterMs, command }) {
  if (kind === "permanent") return new PermanentError(message, { code, details });
  if (kind === "retryAfter") return new RetryAfterError({ afterMs, message });
  return kind === "again" ? errors.get(command) : new Error(message);
}

/** Where this SDK's signature is not the arguments and then the options. */
const adapted = {
  serve: (mesh, [name], options) => mesh.serve({ name, drainOnSigterm: false, ...options }),
  "context.write": (mesh, [content], options) => mesh.context.write({ content, ...options }),
  connect: (sdk, [url], options) => sdk.connect({ url, ...options }),
  stop: async (stream) => void (await stream.return()),
};

function invoke({ on, method, args, options }) {
  if (Object.hasOwn(adapted, method)) return adapted[method](objects[on], args, options);
  const [first, second] = method.split(".");
  const owner = second ? objects[on][first] : objects[on];
  return owner[second ?? first](...args, ...(options ? [options] : []));
}

async function obey(command) {
  const { id } = command;
  if (command.mayGiveUp) {
    stoppers.set(id, new AbortController());
    command.options = { ...command.options, signal: stoppers.get(id).signal };
  }
  try {
    await send({ id, result: await invoke(command) });
  } catch (error) {
    errors.set(id, error);
    if (stoppers.get(id)?.signal.aborted && error.reason === "CANCELED") await send({ id, gaveUp: true });
    else await send(error instanceof ReachError ? { id, error } : { id, fault: error.stack });
  }
}

await send({ ready: true, lacks: [] });
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line, decode);
  if ("giveUp" in message) stoppers.get(message.giveUp).abort();
  else if ("return" in message) calls[message.return].resolve(message.value);
  else if ("throw" in message) calls[message.throw].reject(thrown(message));
  else if ("in" in message) calls[message.in].within(() => obey(message));
  else obey(message);
}
process.exit();

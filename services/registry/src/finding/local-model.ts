import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, homedir } from "node:os";
import { join, resolve } from "node:path";
import { quote } from "@agent-reach/protocol";
import type { Embedder } from "./embedder.ts";

const library = "@huggingface/transformers";
/** A model that would not load is not tried again sooner. */
const restMs = 10_000;

// Texts go through one at a time: padding costs more than batching saves on a processor, and a request gets its turn
// in the middle of a batch.
const program = `
  const { path, model, options, remoteHost } = JSON.parse(process.argv[1]);
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  const loading = (async () => {
    const { pipeline, env } = require(path);
    if (remoteHost) env.remoteHost = remoteHost;
    return pipeline("feature-extraction", model, options);
  })();
  loading.catch((error) => process.send({ fatal: String(error?.message ?? error) }));
  process.on("message", ({ id, texts }) => loading.then(async (extract) => {
    try {
      const vectors = [];
      for (const text of texts) {
        vectors.push((await extract(text, { pooling: "mean" })).data);
        await new Promise(setImmediate);
      }
      process.send({ id, vectors });
    } catch {
      process.send({ id });
    }
  }, () => {}));`;

type Reply = { fatal: string } | { id: number; vectors?: Float32Array[] };

/**
 * An ONNX model, from a hub or a folder. It has a process of its own, and not a thread, since a crash of its native
 * runtime would take the registry with it, and a thread cannot be ended safely while that runs.
 */
export class LocalModel implements Embedder {
  readonly batchSize = 32;
  readonly #name: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #waiting = new Map<number, { resolve(vectors: Float32Array[]): void; reject(error: Error): void }>();
  #child: ChildProcess | undefined;
  #failure: { error: Error; until: number } | undefined;
  #lastId = 0;

  constructor(model: string, env: NodeJS.ProcessEnv) {
    this.#name = model;
    this.#env = env;
  }

  async embed(texts: readonly string[]): Promise<Float32Array[]> {
    if (this.#failure && performance.now() < this.#failure.until) throw this.#failure.error;
    this.#child ??= this.#start();
    const id = ++this.#lastId;
    this.#child.send({ id, texts });
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  async close(): Promise<void> {
    this.#end("the registry is stopping", Number.POSITIVE_INFINITY);
  }

  #start(): ChildProcess {
    const job = { ...this.#source(), path: libraryPath(), remoteHost: this.#env.HF_ENDPOINT?.replace(/\/*$/, "/") };
    const child = spawn(process.execPath, ["--input-type=commonjs", "--eval", program, JSON.stringify(job)], {
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
    });
    const fail = (what: string): void => {
      if (this.#child === child) this.#end(`the embedding model ${quote(this.#name)} ${what}`, restMs);
    };
    child.on("error", (error) => fail(`could not be run: ${error.message}`));
    child.on("exit", (code, signal) => fail(`lost its process (${signal ?? `exit code ${code}`})`));
    child.on("message", (reply: Reply) => {
      if ("fatal" in reply) return fail(`did not load (${reply.fatal}); REACH_EMBEDDING_MODEL must name one in ONNX`);
      const waiter = this.#waiting.get(reply.id);
      this.#waiting.delete(reply.id);
      if (reply.vectors) waiter?.resolve(reply.vectors);
      else waiter?.reject(new Error(`${quote(this.#name)} gave no vector; check that it is an embedding model`));
    });
    return child;
  }

  #source(): { model: string; options: object } {
    const cacheDir = join(this.#env.XDG_CACHE_HOME || join(homedir(), ".cache"), "agent-reach", "models");
    // Half of the cores, so that indexing leaves the services theirs.
    const threads = { intraOpNumThreads: Math.ceil(availableParallelism() / 2) };
    const options = { dtype: "fp32", cache_dir: cacheDir, session_options: threads };
    const folder = resolve(this.#name.replace(/^~(?=\/)/, homedir()));
    if (!existsSync(folder)) {
      if (/^\w[\w.-]*(\/[\w.-]+)?$/.test(this.#name)) return { model: this.#name, options };
      throw new Error(`REACH_EMBEDDING_MODEL is ${quote(this.#name)}, which is neither a folder nor a name on a hub`);
    }
    const dtype = existsSync(join(folder, "onnx", "model.onnx")) ? "fp32" : "q8";
    if (dtype === "q8" && !existsSync(join(folder, "onnx", "model_quantized.onnx"))) {
      throw new Error(`the folder in REACH_EMBEDDING_MODEL has neither onnx/model.onnx nor onnx/model_quantized.onnx`);
    }
    return { model: folder, options: { ...options, dtype, local_files_only: true } };
  }

  #end(why: string, forMs: number): void {
    this.#failure = { error: new Error(why), until: performance.now() + forMs };
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
    for (const { reject } of this.#waiting.values()) reject(this.#failure.error);
    this.#waiting.clear();
  }
}

function libraryPath(): string {
  try {
    return createRequire(import.meta.url).resolve(library);
  } catch {
    const install = `run "npm install --ignore-scripts ${library}@4" where agent-reach is installed`;
    throw new Error(`a local embedding model needs a package that is not installed; ${install}, and restart`);
  }
}

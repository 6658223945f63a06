import { isDeepStrictEqual } from "node:util";
import { hasReason, pause } from "@agent-reach/protocol";
import { type ConfigFile, type ConfigOutcome, type ConnectOptions, connect } from "@agent-reach/sdk";
import type { CommonFlags } from "../define-command.ts";
import { reportFailure } from "../output/failure.ts";
import { toJson } from "../output/json.ts";
import { printableJson } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { readConfigFiles, refuseBlank } from "./find-files.ts";
import { describeOutcome, forReader, noteWarnings } from "./outcome.ts";

const lookMs = 300;

/** The files, or why they could not be read. */
type Reading = ConfigFile[] | Error;

/** A folder that is a development mesh's whole configuration: what leaves the folder leaves the mesh. */
export class AppliedFolder {
  readonly #path: string;
  readonly #flags: CommonFlags;
  #handled: Reading;

  private constructor(path: string, flags: CommonFlags, files: ConfigFile[]) {
    this.#path = path;
    this.#flags = flags;
    this.#handled = files;
  }

  /** Apart from `apply`, so that a wrong path is refused before a mesh is started. */
  static async read(path: string, flags: CommonFlags): Promise<AppliedFolder> {
    return new AppliedFolder(path, flags, await readConfigFiles([path]));
  }

  /** No agent has had time to register, so there is nothing to warn of. */
  async apply(own: ConnectOptions): Promise<void> {
    this.#note({ ...(await this.#send(own, this.#handled)), warnings: [] });
  }

  /**
   * Applies each edit until `stop`. It reads the files rather than wait for events, which are lost when an editor
   * replaces a file, a link or the folder, and on many mounted volumes.
   */
  async watch(own: ConnectOptions, stop: AbortSignal): Promise<void> {
    let last = this.#handled;
    for (await pause(lookMs, stop); !stop.aborted; await pause(lookMs, stop)) {
      const reading: Reading = await readConfigFiles([this.#path]).catch((error) => error);
      // While an editor saves, a file may be missing or empty, which would prune it. So two looks must agree.
      const settled = isDeepStrictEqual(reading, last);
      last = reading;
      if (!settled || isDeepStrictEqual(reading, this.#handled)) continue;
      try {
        if (!(reading instanceof Error)) refuseBlank(reading);
        this.#note(await this.#send(own, reading));
      } catch (error) {
        reportFailure(error, this.#flags.json === true);
        if (hasReason(error, "UNAVAILABLE")) continue;
        if (!this.#flags.json) note("the last good configuration stays in force");
      }
      this.#handled = reading;
    }
  }

  async #send(own: ConnectOptions, reading: Reading): Promise<ConfigOutcome> {
    if (reading instanceof Error) throw reading;
    const mesh = await connect({ ...own, identity: "dev" });
    try {
      return await mesh.config.apply(reading, { prune: true });
    } catch (error) {
      throw forReader(error, this.#flags);
    } finally {
      await mesh.close();
    }
  }

  #note(outcome: ConfigOutcome): void {
    if (!this.#flags.json) noteWarnings(outcome);
    note(this.#flags.json ? printableJson(toJson(outcome)) : describeOutcome(outcome));
  }
}

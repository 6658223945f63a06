import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { saveFiles } from "../files/save.ts";

/** Gives `work` the input's JSON, with the path of each of its files. They are on disk until that ends. */
export async function withInputFiles<Result>(
  input: JsonText,
  work: (json: string) => Promise<Result>,
): Promise<Result> {
  if (input.attachments.length === 0) return work(input.text);
  const folder = await mkdtemp(join(tmpdir(), "reach-exec-"));
  try {
    return await work(await saveFiles(input, folder));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

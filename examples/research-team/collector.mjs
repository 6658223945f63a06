// Reads a folder's text files into the context hub, and answers with the entries' ids, not with the text.
import { isUtf8 } from "node:buffer";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { connect, PermanentError } from "agent-reach";
import { stayOnDuty } from "./on-duty.mjs";

const maxFiles = 100;
/** Fits in a context entry of 64 MiB even if JSON writes every character as a six-byte escape. */
const maxFileBytes = 10_000_000;
/** The analyst holds every word of the folder in memory. */
const maxFolderBytes = 25_000_000;

async function* filesIn(folder, under = "") {
  for (const entry of await readdir(join(folder, under), { withFileTypes: true })) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    if (entry.isDirectory()) yield* filesIn(folder, join(under, entry.name));
    else yield join(under, entry.name);
  }
}

async function readText(path, bytesLeft) {
  const file = await stat(path);
  if (!file.isFile()) throw new Error("not a regular file");
  if (file.size > maxFileBytes) throw new Error(`${file.size} bytes, and the limit is ${maxFileBytes}; split it`);
  if (file.size > bytesLeft) throw new Error(`it takes the folder's text past ${maxFolderBytes} bytes; read it apart`);
  const bytes = await readFile(path);
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new Error("not UTF-8 text; if it is UTF-16 or in a code page, save it as UTF-8");
  const text = new TextDecoder().decode(bytes);
  if (!/[\p{L}\p{N}]/u.test(text)) throw new Error("it has no words");
  return text;
}

async function collect({ folder }) {
  const files = [];
  try {
    for await (const file of filesIn(folder)) if (files.push(file) > maxFiles) break;
  } catch (error) {
    throw new PermanentError(`cannot list ${folder}: ${error.message}`);
  }
  if (files.length > maxFiles)
    throw new PermanentError(`${folder} has over ${maxFiles} files; choose a smaller folder`);

  const documents = [];
  const skipped = [];
  let bytesLeft = maxFolderBytes;
  for (const file of files.sort()) {
    try {
      const text = await readText(join(folder, file), bytesLeft);
      bytesLeft -= Buffer.byteLength(text);
      documents.push({ file, text });
    } catch (error) {
      skipped.push({ file, why: error.message });
    }
  }
  if (documents.length > 0) return store(documents, skipped);
  const reasons = skipped.slice(0, 5).map(({ file, why }) => ` (${file}: ${why})`);
  throw new PermanentError(`${folder} has no text files to read${reasons.join("")}; choose a folder that has some`);
}

/** The mesh links the decision to the task's goal, and the documents, which are written side by side, to the decision. */
async function store(documents, skipped) {
  const summary = `read ${documents.length} and leave out ${skipped.length} of the files`;
  const decision = await mesh.context.write({ type: "decision", content: { skipped }, summary });
  const sources = await Promise.all(
    documents.map((content) => mesh.context.write({ type: "artifact", content, summary: content.file })),
  );
  return { decision: decision.id, sources: sources.map(({ id }) => id) };
}

const mesh = await connect();
await mesh.serve({ name: "collector", capabilities: { "research.collect": collect } });
stayOnDuty(mesh);

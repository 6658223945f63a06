import { chunkBytes, joinPayload, type PayloadData } from "@agent-reach/protocol";
import { sql } from "kysely";
import { readChunk, storedBytes } from "../blobs/read.ts";
import { findEntries } from "../entries/read.ts";
import type { Db } from "../tables.ts";
import type { Claim } from "./claims.ts";
import { type Block, type Length, maxTextBytes } from "./prompt.ts";
import { renderBrief, renderWhole, type Source, startCharacters } from "./render.ts";
import { countUpTo, type Encoding, maxTokenBytes } from "./tokenizer.ts";

type Row = Omit<Source, "attachments"> & { reference: string | null };

const described = sql`id, type, author, summary, erased_at_ms is not null as erased`;
const most = sql.lit(startCharacters);
const short = sql`octet_length(content) + coalesce(octet_length(reference), 0) <= ${most}`;

const columns = {
  whole: sql`${described}, content, reference, true as complete`,
  brief: sql`${described}, left(coalesce(excerpt, content), ${most}) as content,
    case when ${short} then reference end as reference, ${short} and excerpt is null as complete`,
};

/**
 * Fetches, renders and counts entries. One gives no block if its size alone shows that it cannot be whole in
 * `mostTokens`, or if clean-up has taken it since its claim was read.
 */
export async function readBlocks(
  { db, namespace, encoding }: { db: Db; namespace: string; encoding: Encoding },
  claims: readonly Claim[],
  length: Length,
  mostTokens: number,
): Promise<Block[]> {
  const mostBytes = length === "whole" ? Math.min(mostTokens * maxTokenBytes, maxTextBytes) : Number.POSITIVE_INFINITY;
  const byId = new Map(claims.filter((claim) => claim.contentBytes <= mostBytes).map((claim) => [claim.id, claim]));
  const elements = [];
  for (const row of await findEntries<Row>(db, namespace, [...byId.keys()], columns[length])) {
    const { body, attachments = [] } = joinPayload(row.content, row.reference);
    const element =
      length === "whole"
        ? renderWhole({ ...row, attachments, content: await jsonIn(db, namespace, body) })
        : renderBrief({ ...row, attachments });
    elements.push({ ...element, claim: byId.get(row.id) as Claim, bytes: Buffer.byteLength(element.text) });
  }
  const texts = elements.map(({ text }) => text);
  const counts = await countUpTo(encoding, texts, mostTokens);
  return elements.map((element, at) => ({ ...element, tokens: counts[at] as number }));
}

async function jsonIn(db: Db, namespace: string, body: PayloadData["body"]): Promise<string> {
  if (body.case !== "blob" || !body.value.blob) return String(body.value);
  const { blob, prefix = "", suffix = "" } = body.value;
  const chunks: Buffer[] = [];
  while (chunks.length * chunkBytes < storedBytes(blob)) {
    chunks.push((await readChunk(db, namespace, blob.id, chunks.length)).data);
  }
  return prefix + Buffer.concat(chunks).toString("utf8", storedBytes(blob) - blob.size) + suffix;
}

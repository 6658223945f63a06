import { checkId, quote, ReachError } from "@agent-reach/protocol";
import type { AssembleRequest, AssembleResponseSchema } from "@agent-reach/protocol/assembly";
import type { Call } from "@agent-reach/service-kit";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { readerOf } from "../entries/lineage.ts";
import { hiddenFrom } from "../entries/visibility.ts";
import type { Db } from "../tables.ts";
import { readBlocks } from "./blocks.ts";
import { choose } from "./choose.ts";
import { readClaims } from "./claims.ts";
import type { Form } from "./render.ts";
import { countTokens, type Encoding, encodings } from "./tokenizer.ts";

const maxLeftOutIds = 10_000;

export async function assemble(
  db: Db,
  { principal, signal }: Call,
  request: AssembleRequest,
): Promise<MessageInitShape<typeof AssembleResponseSchema>> {
  const { id, maxTokens, query } = request;
  checkId("the entry's id", id);
  if (maxTokens === 0) throw new ReachError("INVALID_ARGUMENT", "max_tokens is 0; give the prompt's budget in tokens");
  const encoding = encodingOf(request.encoding);

  const { claims, hasHiddenLinks } = await readClaims(db, await readerOf(db, principal), id, query);
  if (claims.length === 0) throw hiddenFrom(principal, id);
  const prompt = await choose(claims, maxTokens, (...wanted) => {
    signal.throwIfAborted();
    return readBlocks({ db, namespace: principal.namespace, encoding }, ...wanted);
  });

  const blocks = prompt.blocks();
  const text = blocks.map((block) => block.text).join("");
  const tokens = await countTokens(encoding, text);
  if (tokens > maxTokens) throw new Error(`the parts of a prompt fit in ${maxTokens} tokens, but it takes ${tokens}`);
  const shownAs = (...forms: Form[]): string[] =>
    blocks.filter(({ form }) => forms.includes(form)).map(({ claim }) => claim.id);
  const leftOut = claims.filter((claim) => !prompt.shows(claim));
  return {
    text,
    tokens,
    encoding,
    wholeIds: shownAs("whole"),
    summarizedIds: shownAs("summary", "excerpt"),
    erasedIds: shownAs("erased"),
    leftOutIds: leftOut.slice(0, maxLeftOutIds).map((claim) => claim.id),
    leftOutCount: leftOut.length,
    hasHiddenLinks,
  };
}

function encodingOf(given: string): Encoding {
  const encoding = given === "" ? encodings[0] : encodings.find((known) => known === given);
  if (encoding) return encoding;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `the encoding ${quote(given)} is not one that this mesh counts in; choose from ${encodings.join(", ")}`,
  );
}

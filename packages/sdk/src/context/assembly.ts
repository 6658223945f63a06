import { AssemblyService } from "@agent-reach/protocol/assembly";
import { checkOptions, id, integer, mistyped, type Rules, text } from "../values/options.ts";
import type { ContextParts } from "./parts.ts";

export type TokenEncoding = "o200k_base" | "cl100k_base" | (string & {});

export interface AssembleOptions {
  /** The budget, which the text never passes. */
  maxTokens: number;
  /** Entries that have its words claim the budget before nearer ones that do not. */
  query?: string | undefined;
  /** What the tokens are counted in; "o200k_base" by default. */
  encoding?: TokenEncoding | undefined;
}

/** A prompt, and by their ids what became of each entry that the reader may see. */
export interface Assembly {
  text: string;
  tokens: number;
  encoding: TokenEncoding;
  whole: string[];
  /** Shown by their summaries, or by an excerpt where they have none. */
  summarized: string[];
  /** Shown as erased. */
  erased: string[];
  /** The first 10,000, from the strongest claim to the weakest. */
  leftOut: string[];
  leftOutCount: number;
  /** Some entry of the lineage is hidden from the reader. */
  hasHiddenLinks: boolean;
}

export interface Assembling {
  /** The entry and its ancestors as text for a model: goals and decisions, near entries whole, far ones summarized. */
  assemble(id: string, options: AssembleOptions): Promise<Assembly>;
}

const rules: Rules<AssembleOptions> = { maxTokens: integer(1, 2 ** 32 - 1), query: text, encoding: text };

export function assembling({ connection }: ContextParts): Assembling {
  return {
    async assemble(entryId, options) {
      id("the entry's id", entryId);
      checkOptions("context.assemble", options ?? {}, rules);
      if (options?.maxTokens === undefined) {
        throw mistyped('option "maxTokens" of context.assemble', undefined, "the prompt's budget, such as 4000");
      }
      const { maxTokens, query, encoding } = options;
      const request = { id: entryId, maxTokens, query, encoding };
      const made = await connection.unary(AssemblyService.method.assemble, request, { principal: connection.reader() });
      return {
        text: made.text,
        tokens: made.tokens,
        encoding: made.encoding,
        whole: made.wholeIds,
        summarized: made.summarizedIds,
        erased: made.erasedIds,
        leftOut: made.leftOutIds,
        leftOutCount: made.leftOutCount,
        hasHiddenLinks: made.hasHiddenLinks,
      };
    },
  };
}

import { type CallOptions, hasReason, type Peer, type RequestInit, type ResponseOf } from "@agent-reach/protocol";
import { AssemblyService } from "@agent-reach/protocol/assembly";
import { BoardService, type GetBoardValueResponse } from "@agent-reach/protocol/board";
import { ContextService, type GetEntryRequest } from "@agent-reach/protocol/context";
import {
  EntryFilterSchema,
  type SearchEntriesRequest,
  type SearchEntriesResponse,
  SearchService,
} from "@agent-reach/protocol/search";
import { create, type DescMethod, equals } from "@bufbuild/protobuf";
import type { Tally } from "./tally.ts";

/** By default every call counts, and every answer has found something. */
interface Read {
  counts?(request: unknown): boolean;
  found?(response: unknown): boolean;
}

const reads = new Map<DescMethod, Read>([
  // An SDK allows a hidden entry only where it fetches one of its own accord.
  [ContextService.method.getEntry, { counts: ({ allowHidden }: GetEntryRequest) => !allowHidden }],
  [ContextService.method.getChain, {}],
  [AssemblyService.method.assemble, {}],
  [
    SearchService.method.searchEntries,
    {
      counts: (request: SearchEntriesRequest) => request.page === "" && seeksSomething(request),
      found: ({ entries }: SearchEntriesResponse) => entries.length > 0,
    },
  ],
  [
    BoardService.method.getBoardValue,
    { found: ({ change }: GetBoardValueResponse) => change?.valueJson !== undefined },
  ],
]);

/** With no words and no filter it only lists the newest entries, as an open console does again and again. */
function seeksSomething({ query, filter }: SearchEntriesRequest): boolean {
  return query.trim() !== "" || (filter !== undefined && !equals(EntryFilterSchema, filter, create(EntryFilterSchema)));
}

/** The hub, for users' calls. A read that fails for any reason but NOT_FOUND is neither a hit nor a miss. */
export function countingReads(hub: Peer, tally: Tally): Peer {
  function readOf(method: DescMethod, request: unknown): Read | undefined {
    const read = reads.get(method);
    return read?.counts?.(request) === false ? undefined : read;
  }

  function count({ principal }: CallOptions, found: boolean): void {
    tally.edge(principal.namespace, "", principal.identity, "").add(found ? "contextHits" : "contextMisses");
  }

  return {
    async unary<M extends DescMethod>(
      method: M,
      request: RequestInit<M>,
      options: CallOptions,
    ): Promise<ResponseOf<M>> {
      const read = readOf(method, request);
      try {
        const response = await hub.unary(method, request, options);
        if (read) count(options, read.found?.(response) ?? true);
        return response;
      } catch (error) {
        if (read && hasReason(error, "NOT_FOUND")) count(options, false);
        throw error;
      }
    },

    async *stream<M extends DescMethod>(method: M, request: RequestInit<M>, options: CallOptions) {
      let uncounted = readOf(method, request) !== undefined;
      try {
        for await (const response of hub.stream(method, request, options)) {
          if (uncounted) count(options, true);
          uncounted = false;
          yield response;
        }
      } catch (error) {
        if (uncounted && hasReason(error, "NOT_FOUND")) count(options, false);
        throw error;
      }
    },
  };
}

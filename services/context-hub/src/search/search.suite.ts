import { randomUUID } from "node:crypto";
import { defaultLimits, fromFailure, maxMessageBytes, toPayload } from "@agent-reach/protocol";
import { ContextService } from "@agent-reach/protocol/context";
import { SearchEntriesResponseSchema, SearchService } from "@agent-reach/protocol/search";
import { create, toBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { sql } from "kysely";
import { beforeEach, describe, expect, test } from "vitest";

export function searchSuite(hub) {
  describe("search", () => {
    const principal = { namespace: "", identity: "reader" };
    beforeEach(() => {
      principal.namespace = randomUUID();
    });

    const call = (method, request, as) => hub.peer.unary(method, request, { principal: { ...principal, ...as } });
    const search = (request, as) => call(SearchService.method.searchEntries, request, as);
    const idsOf = (entries) => entries.map(({ id }) => id);
    const found = async (query, filter, as) => idsOf((await search({ query, filter, limit: 1000 }, as)).entries);
    /** Entries by their ids; a string stands for one with that content. Those of one call are of one age. */
    async function write(byId, as) {
      const entries = Object.entries(byId).map(([id, given]) => {
        const { content = null, ...rest } = typeof given === "string" ? { content: given } : given;
        return { id, content: toPayload(JSON.stringify(content)), ...rest };
      });
      const { results } = await call(ContextService.method.writeEntries, { entries }, as);
      for (const { error } of results) if (error) throw fromFailure(error);
    }
    const many = (prefix, count, entryOf) =>
      Object.fromEntries(Array.from({ length: count }, (_, n) => [`${prefix}${n}`, entryOf(n)]));
    const setTime = (id, ms) =>
      sql`update context_entries set created_at_ms = ${ms} where id = ${id} and namespace = ${principal.namespace}`.execute(
        hub.db,
      );
    async function pagesOf(request, between = async () => {}) {
      const pages = [await search(request)];
      while (pages.at(-1).next) {
        await between(pages.length);
        pages.push(await search({ ...request, page: pages.at(-1).next }));
      }
      return pages;
    }

    test("it finds English, Chinese and figures in a summary, a tag or the content", async () => {
      await write({
        en: { summary: "The Café is shipping late", tags: ["supply-chain"] },
        zh: { content: { 结论: "上海的供应商用GPT4报价，养了一只猫" } },
        sea: "海上运输",
        sums: { content: { revenue: [4200, 3.5], note: "first\nsecond", settled: true } },
      });
      const expected = {
        en: ["SHIPPED", "cafe", "ｃａｆé", "supply chains", "why is the café late?"],
        zh: ["上海", "供应商", "猫", "供", "应", "gpt4 报价", "哪个供应商的报价最便宜？", "结论"],
        sums: ["4,200", "4200", "$3.50", "revenues", "second"],
      };
      for (const [id, queries] of Object.entries(expected)) {
        for (const query of queries) expect(await found(query), query).toEqual([id]);
      }
      expect(await found("海")).toEqual(["zh", "sea"]);
      for (const query of ["nsecond", "true", "null", "200", "5", "狗"]) expect(await found(query), query).toEqual([]);
    });

    test("more words, rarer words and more prominent ones rank higher", async () => {
      await write({
        a: "steel price",
        b: { summary: "steel" },
        c: { tags: ["steel"] },
        d: "steel, and more steel",
        e: "steel",
        f: `steel ${"filler ".repeat(300)}`,
        g: "copper",
      });
      expect(await found("steel")).toEqual(["c", "b", "d", "e", "a", "f"]);
      expect((await found("price of steel"))[0]).toBe("a");
      expect((await found("steel copper")).join("")).toMatch(/g.*e/);
    });

    test("a question finds what has most of its rare words, and common ones widen no search", async () => {
      await write({
        ...many("common", 120, (n) => `invoice total paid ${n < 30 ? "freight" : ""}`),
        answer: "The Osaka warehouse flooded; invoice 77123",
        aside: "A warehouse party",
        other: "insurer",
      });
      expect(await found("Did the insurer say when the Osaka warehouse flooded, exactly?")).toEqual(["answer"]);
      expect(await found("total paid for freight invoice 77123")).toEqual(["answer"]);
      expect(await found("freight invoice")).toHaveLength(30);
      expect(await found("invoice total paid")).toHaveLength(120);
    });

    test("if no entry that passes the filters has the votes, any word will do, to the last page", async () => {
      await write(many("acme", 30, (n) => ({ content: `invoice ${n} from Acme`, project: "a" })));
      await write({ roof: { content: "The roof is late", project: "b" } });
      const filter = { project: "a" };
      for (const query of ["find invoices from last month", "what did Acme charge us last month"]) {
        expect(await found(query), query).toHaveLength(30);
      }
      expect(await found("late invoice")).toEqual(["roof"]);
      expect(await found("late invoice", filter)).toHaveLength(30);

      await write(many("other", 90, () => ({ content: "invoice", project: "a" })));
      expect(await found("unpaid invoices")).toHaveLength(120);
      const before = await found("late invoice", filter);
      expect(before).toHaveLength(120);
      const late = { content: "late invoice", project: "a" };
      const pages = await pagesOf(
        { query: "late invoice", filter, limit: 50 },
        (page) => page === 1 && write({ late }),
      );
      expect(pages.flatMap(({ entries }) => idsOf(entries))).toEqual(before);
      expect(await found("late invoice", filter)).toEqual(["late"]);
      expect(await found("late roof", { project: "c" })).toEqual([]);
    });

    test("if no entry has half of the rare words, one will do, to the last page", async () => {
      await write({ a: "apple", b: "banana", c: "cherry", d: "date" });
      const query = "apple banana cherry";
      const pages = await pagesOf({ query, limit: 1 }, (page) => page === 1 && write({ all: query }));
      expect(pages.flatMap(({ entries }) => idsOf(entries))).toEqual(["c", "b", "a"]);
      expect(await found(query)).toEqual(["all"]);
    });

    test("the matches are those with the votes, for any query", async () => {
      const shares = [0, 3, 8, 15, 20, 21, 40, 70, 100, 101, 140];
      const holdersOf = shares.map((count, seed) => {
        const numbers = Array.from({ length: 150 }, (_, n) => n);
        return fc.sample(fc.shuffledSubarray(numbers, { minLength: count, maxLength: count }), { seed, numRuns: 1 })[0];
      });
      const words = [...shares.keys()];
      await write(
        many("e", 150, (n) => ({
          content: words.map((word) => (holdersOf[word].includes(n) ? `w${word}` : "")).join(" "),
          tags: [`t${n % 30}`],
        })),
      );
      const votes = [0, 4, 4, 4, 4, 1, 1, 1, 1, 0, 0];
      const agrees = async (query, tag) => {
        const held = query.filter((word) => shares[word] > 0);
        const sum = (some) => some.reduce((all, word) => all + (held.some((one) => votes[one]) ? votes[word] : 1), 0);
        const having = (needed) =>
          Array.from({ length: 150 }, (_, n) => n)
            .filter((n) => (tag === null || n % 30 === tag) && held.some((word) => holdersOf[word].includes(n)))
            .filter((n) => sum(held.filter((word) => holdersOf[word].includes(n))) >= needed)
            .map((n) => `e${n}`);
        const rare = query.filter((word) => votes[word] === 4).length;
        const strict = having(Math.max(4 * Math.ceil(rare / 2), (sum(held) - 4 * rare) / 2));
        const expected = [strict, rare > 0 ? having(4) : [], having(0)].find((some) => some.length > 0) ?? [];
        const filter = { tags: tag === null ? [] : [`t${tag}`] };
        expect((await found(query.map((word) => `w${word}`).join(" "), filter)).sort()).toEqual(expected.sort());
      };
      await fc.assert(
        fc.asyncProperty(fc.shuffledSubarray(words, { minLength: 1 }), fc.option(fc.nat(29), { freq: 2 }), agrees),
        { seed: 4, numRuns: 60 },
      );
    });

    test("search syntax is text", async () => {
      const long = "x".repeat(5000);
      await write({ both: "salt and pepper", salt: "salt", long, stop: "to be" });
      const salty = ["!salt", '"salt', "salt:*", "'salt'", "%salt%", "salt\\", "\0salt", "-salt", "(salt |"];
      for (const query of salty) expect(await found(query), query).toEqual(["salt", "both"]);
      expect(await found("salt & !pepper")).toEqual(["both", "salt"]);
      for (const query of ["%", "sal:*", "sal_", "\\", "\0", "' or 1=1 --"])
        expect(await found(query), query).toEqual([]);
      expect(await found(long)).toEqual(["long"]);
      expect(await found("to be")).toEqual(["stop"]);
    });

    test("each filter narrows a search and a list", async () => {
      const attempt = { taskId: "t", fence: "1", traceId: "a".repeat(32) };
      await write({ a: { summary: "plan", type: "decision", tags: ["x", '{"y",\\'] } });
      await write({ b: { summary: "plan", tags: ["x"], project: "项目", parentIds: ["a"] } });
      await write({ c: { summary: "plan", type: "artifact" } }, { identity: "writer", attempt });
      await write({ d: { summary: "plan" } }, { namespace: randomUUID() });
      for (const [id, ms] of Object.entries({ a: 3000, b: 2000, c: 1000 })) await setTime(id, ms);
      const cases = [
        [{}, "abc"],
        [{ types: ["decision", "artifact"] }, "ac"],
        [{ tags: ["x"] }, "ab"],
        [{ tags: ["x", '{"y",\\'] }, "a"],
        [{ author: "writer" }, "c"],
        [{ project: "项目" }, "b"],
        [{ traceId: attempt.traceId }, "c"],
        [{ parentId: "a" }, "b"],
        [{ sinceMs: 2000n }, "ab"],
        [{ untilMs: 2000n }, "c"],
        [{ untilMs: 0n }, ""],
        [{ tags: ["x"], types: ["note"] }, "b"],
      ];
      for (const [filter, ids] of cases) {
        for (const query of [" ", "plans"]) expect(await found(query, filter)).toEqual([...ids]);
      }
    });

    test.each(["", "alpha beta"])("the pages of %j skip and repeat nothing while others write", async (query) => {
      await write(many("a", 12, (n) => (n % 3 ? "alpha" : "alpha beta")));
      await write(many("b", 8, () => "beta"));
      const before = await found(query);
      expect(before).toHaveLength(20);
      // These make "beta" the commoner word, which turns the order round for a new search.
      const pages = await pagesOf(
        { query, limit: 3 },
        (page) => page < 4 && write(many(`new${page}-`, 9, () => "beta")),
      );
      const ids = pages.flatMap(({ entries }) => idsOf(entries));
      expect(ids.filter((id) => !id.startsWith("new"))).toEqual(before);
      expect(new Set(ids).size).toBe(ids.length);
    });

    test("hidden entries change no page and no cursor", async () => {
      const secret = (content) => ({ content, visibleTo: { names: ["friend"] } });
      await write(many("open", 6, (n) => ["alpha", "beta", "alpha beta"][n % 3]));
      const queries = ["", "alpha beta", "alpha gamma", "gamma", "alpha gamma delta"];
      const answers = () => Promise.all(queries.map((query) => pagesOf({ query, limit: 2 })));
      const before = await answers();
      const hidden = { ...many("hidden", 110, () => secret("alpha")), rare: secret("gamma delta") };
      await write(hidden, { identity: "writer" });
      expect(await answers()).toEqual(before);
      for (const identity of ["friend", "writer"]) expect(await found("gamma", {}, { identity })).toEqual(["rare"]);
    });

    test("an erased entry is listed, and not found by its old words or tags", async () => {
      await write({ a: { content: "one", summary: "two", tags: ["three"] } });
      expect(await found("one two three")).toEqual(["a"]);
      await call(ContextService.method.eraseEntry, { id: "a" });
      for (const query of ["one", "two", "three"]) expect(await found(query)).toEqual([]);
      expect(await found("", { tags: ["three"] })).toEqual([]);
      expect(await found("")).toEqual(["a"]);
    });

    test("large entries are found by their last word, in pages that fit a message", async () => {
      const content = `${"lorem ".repeat(defaultLimits.maxInlinePayloadBytes / 6 - 2)}finale`;
      await write(many("e", 9, () => content));
      const pages = await pagesOf({ query: "finale" });
      expect(pages.flatMap(({ entries }) => idsOf(entries))).toHaveLength(9);
      for (const page of pages) {
        const bytes = toBinary(SearchEntriesResponseSchema, create(SearchEntriesResponseSchema, page));
        expect(bytes.length).toBeLessThan(maxMessageBytes);
      }
      const [bare, ...more] = await pagesOf({ query: "finale", omitContent: true });
      expect([bare.entries.map((entry) => entry.content), more]).toEqual([Array(9).fill(undefined), []]);
    });

    test("an entry with more different words than the index takes is found by the first 90,000", async () => {
      const pair = (n) => String.fromCharCode(0x4e00 + (n % 400), 0x6000 + Math.floor(n / 400));
      const content = Array.from({ length: 87_000 }, (_, n) => pair(n)).join("");
      await write({ a: { content, summary: "heading" } });
      for (const query of ["heading", pair(0), pair(44_999)]) expect(await found(query), query).toEqual(["a"]);
      expect(await found(pair(86_999))).toEqual([]);
    });

    test("a page of another search, and other bad input, is refused by name", async () => {
      await write({ a: "word", b: "word" });
      const { next: page } = await search({ query: "word", limit: 1 });
      expect(idsOf((await search({ query: "word", limit: 5, page })).entries)).toEqual(["a"]);
      const refusals = [
        [{ query: "other", page }, /belongs to another search/],
        [{ query: "word", filter: { types: ["note"] }, page }, /belongs to another search/],
        [{ query: "word", page }, /belongs to another search/, { identity: "someone" }],
        [{ query: "word", page: page.slice(0, -4) }, /the page ".*" is not one/],
        [{ page: "\0" }, /the page ".*" is not one/],
        [{ query: "x".repeat(16_385) }, /16385 bytes, and the limit is 16384/],
        [{ limit: 1001 }, /the limit is 1000/],
        [{ filter: { tags: ["\0"] } }, /the filter's tag/],
        [{ filter: { parentId: "a b" } }, /the filter's parent/],
        [{ filter: { sinceMs: 2n, untilMs: 1n } }, /swap them/],
      ];
      for (const [request, message, as] of refusals) await expect(search(request, as)).rejects.toThrow(message);
    });
  });
}

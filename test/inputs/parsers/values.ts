// Single values: flags, patterns, tickets, cursors and headers.
import * as protocol from "@agent-reach/protocol";
import { expect } from "vitest";
import { outsideUrl } from "../../../packages/cli/src/attach/outside-url.ts";
import { readLine } from "../../../packages/cli/src/completion/typed-line.ts";
import { budgetAmount } from "../../../packages/cli/src/input/budget-flags.ts";
import * as flags from "../../../packages/cli/src/input/flag-values.ts";
import { parseMoment } from "../../../packages/cli/src/input/moment.ts";
import { pathWithin } from "../../../services/bridge/src/http/allowed-hosts.ts";
import { readCursor, writeCursor } from "../../../services/context-hub/src/search/cursor.ts";
import { seal, unseal } from "../../../services/gateway/src/api/events/ticket.ts";
import type { Parser } from "./parser.ts";

function within(least: number, most: number, value: number) {
  expect(value).toSatisfy(() => value >= least && value <= most);
  return value;
}

const ticket = { identity: "me", namespace: "n", token: "secret", expiresAt: 2 ** 50 };
const callback = { namespace: "默认", id: "00000000-0000-8000-8000-000000000000", secret: `reachcb_${"s".repeat(43)}` };

export const values: Record<string, Parser> = {
  "a flag's duration": {
    valid: ["500ms", "1.5 s", "7d"],
    parse: (text) => within(0, protocol.maxDurationMs, flags.parseDuration(text)),
  },
  "a flag's moment": {
    valid: ["2h", "2026-03-01", "2026-03-01T09:30:00.5+02:00"],
    parse: (text) => parseMoment(text).toISOString(),
  },
  "a flag's count": { valid: ["12"], parse: (text) => within(1, 100, flags.wholeNumber(1, 100)(text)) },
  "a flag's fraction": { valid: ["0.9", "1e-3"], parse: (text) => within(0, 1, flags.parseFraction(text)) },
  "a flag's budget": { valid: ["2.5"], parse: (text) => within(0, 9e6, budgetAmount("cost")(text)) },
  "a flag's choices": { valid: ["timed-out, failed"], parse: (text) => flags.someOf(["timed_out", "failed"])(text) },
  "a flag's label": {
    valid: ["order=1=2"],
    parse: (text) => expect(Object.entries(flags.collectLabel(text)).flat().join("=")).toBe(text),
  },
  "a line to complete": { valid: [`reach call "a b" 'c' $(d e) f\\ g`], parse: readLine, lenient: true },
  "an outside server's URL": { valid: ["https://a.example:8443/mcp?x=1"], parse: (text) => outsideUrl("it", text) },
  "a pattern of names": {
    valid: ["order.*.paid", "order.**"],
    parse(text) {
      protocol.checkPattern("it", text);
      return expect(protocol.matches(text, text.replaceAll(/\*+/g, "x"))).toBe(true);
    },
  },
  "a pattern of topics": {
    valid: ["code.*.failed", "code.**"],
    parse: (text) => expect(protocol.compileTopicPattern(text)(text.replaceAll(/\*+/g, "x"))).toBe(true),
  },
  "a wildcard": {
    valid: ["get-*-by-*"],
    parse: (text) => expect(protocol.fitsWildcard(text, text.replaceAll("*", "x"))).toBe(true),
    lenient: true,
  },
  "a token": {
    valid: [`reach_${"0".repeat(16)}_${"t".repeat(43)}`],
    parse: (text) => protocol.tokenIdOf(protocol.checkedToken("it", text)),
  },
  "a trace context": {
    valid: [`00-${"a1".repeat(16)}-${"b2".repeat(8)}-01 vendor=1,other=2`],
    parse(text) {
      const [traceparent, tracestate] = text.split(" ");
      const span = protocol.traceContextOf({ traceparent, tracestate });
      if (span)
        expect(`${span.traceparent} ${span.tracestate ?? ""}`).toMatch(/^00(-[\da-f]+){3}(?<=^.{55}) [\t -~]{0,512}$/);
      return span;
    },
    lenient: true,
  },
  "a callback's ticket": {
    valid: [protocol.callbackUrlOf("", callback).split("/").at(-1)],
    parse: protocol.parseCallbackTicket,
    lenient: true,
  },
  "the ticket of an eventsUrl": {
    valid: [seal(["key"], "task", ticket)],
    parse: (text) => expect(unseal(["key"], "task", text)).toEqual(ticket),
    reasons: ["UNAUTHENTICATED"],
  },
  "a search's cursor": {
    valid: [writeCursor("print", { holders: [1, 2], needed: 1, score: 5, createdAtMs: 1, id: "entry" })],
    parse: (text) => readCursor(text, "print", 2),
  },
  "a webhook's URL": {
    valid: ["https://a.hooks.example/done?x=1#y"],
    parse: (text) => expect(protocol.checkedWebhookUrl(text, ["*.hooks.example"]).host).toMatch(/\.hooks\.example$/),
    reasons: ["PERMISSION_DENIED"],
  },
  "a reply's Location": {
    valid: ["/orders/1?x=2", "https://a.example/b"],
    parse: (text) => pathWithin("https://a.example/", text),
    lenient: true,
  },
  "a reply's Retry-After": {
    valid: ["1.5", "Wed, 21 Oct 2026 07:28:00 GMT"],
    parse: (text) => within(0, protocol.maxDurationMs, protocol.retryAfterOf({ "retry-after": text }) ?? 0),
    lenient: true,
  },
};

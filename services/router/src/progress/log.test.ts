import { expect, test } from "vitest";
import { encodeEvents, type LoggedEvent, lastEventIn } from "./log.ts";

const events: LoggedEvent[] = [
  { number: 9, type: "progress", json: "1" },
  { number: 12, type: "delta", json: '{"looksLikeAHeader":[[99,"delta",1]]}\n' },
];

test("a body's last event is found from its header alone", () => {
  expect(encodeEvents(3, events, 1000).map(lastEventIn)).toEqual([{ attempt: 3, number: 12 }]);
});

test("a body in another format has no last event, so that it is decoded and refused", () => {
  const [body = ""] = encodeEvents(3, events, 1000);
  expect(lastEventIn(body.replace('"v":1', '"v":10'))).toBeUndefined();
  expect(lastEventIn("garbage")).toBeUndefined();
});

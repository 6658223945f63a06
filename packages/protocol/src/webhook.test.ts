import { expect, test } from "vitest";
import { checkedWebhookUrl, readDelivery, writeDelivery } from "./webhook.ts";

const hosts = ["hooks.example", "*.apps.example", "inner.example:8443", "secure.example:443", "xn--bcher-kva.example"];

test.each([
  ["https://hooks.example/a?b=1#c", "https://hooks.example/a?b=1"],
  [" HTTP://Hooks.Example:80/é ", "http://hooks.example/%C3%A9"],
  ["https://a.b.apps.example", "https://a.b.apps.example/"],
  ["https://inner.example:8443/", "https://inner.example:8443/"],
  ["https://secure.example/", "https://secure.example/"],
  ["https://bücher.example/", "https://xn--bcher-kva.example/"],
  // Other parsers find another host in this one, so only its plain spelling is kept.
  ["https://hooks.example\\@other.example/", "https://hooks.example/@other.example/"],
])("%s is allowed, as %s", (given, href) => {
  expect(checkedWebhookUrl(given, hosts).href).toBe(href);
});

test.each([
  "https://other.example/hooks.example",
  "https://other.example#@hooks.example",
  "https://other.example\\.hooks.example",
  "https://other.example\\.apps.example",
  "https://hooks.example.other.example/",
  "https://sub.hooks.example/",
  "https://apps.example/",
  "https://notapps.example/",
  "https://hooks.example:6379/",
  "https://a.apps.example:8080/",
  "http://hooks.example:443/",
  "https://inner.example/",
  "http://secure.example/",
])("%s is refused, and the setting is named", (given) => {
  expect(() => checkedWebhookUrl(given, hosts)).toThrow(/may not go to .* REACH_WEBHOOK_HOSTS/);
});

test.each([
  ["hooks.example/done", /not an http or https URL/],
  ["ftp://hooks.example/", /not an http or https URL/],
  ["https://hooks.example@other.example/", /has a user or a password/],
  ["https://:word@hooks.example/", /has a user or a password/],
  [`https://hooks.example/${"é".repeat(400)}`, /2422 characters once encoded, and the limit is 2048/],
])("a malformed URL is refused for its cause (%#)", (given, message) => {
  expect(() => checkedWebhookUrl(given, hosts)).toThrow(message);
});

test("no host is allowed until one is named", () => {
  expect(() => checkedWebhookUrl("https://hooks.example/", [])).toThrow("REACH_WEBHOOK_HOSTS");
});

test("a delivery's body comes out as it went in", () => {
  const delivery = { url: "https://hooks.example/?a=\\", body: '{"url":"x", "n":1.0}' };
  expect(readDelivery(writeDelivery(delivery.url, delivery.body))).toEqual(delivery);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { parseRedisUrl, textOfAddress } from "./redis-url.ts";

const at = (url, access = {}) => parseRedisUrl(url, access).addresses.map(textOfAddress).join(" ");

test.each([
  ["redis://cache", "cache:6379", { mode: "standalone", db: 0, tls: undefined }],
  ["REDISS://:p%40s:s@[::1]:6380/2", "[::1]:6380", { db: 2, login: { password: "p@s:s" }, tls: {} }],
  ["redis://me:p@ss@cache/", "cache:6379", { login: { username: "me", password: "p@ss" } }],
  ["redis://cache?db=3&password=a+b=", "cache:6379", { db: 3, login: { password: "a+b=" } }],
  ["redis+sentinel://a, b:1,a/main", "a:26379 b:1", { mode: "sentinel", primaryName: "main", db: 0 }],
  [
    "rediss+sentinel://me:one@[::1],b/my%20main/4?sentinel_username=you&sentinelPassword=two",
    "[::1]:26379 b:26379",
    {
      primaryName: "my main",
      db: 4,
      login: { username: "me", password: "one" },
      sentinelLogin: { username: "you", password: "two" },
    },
  ],
  ["redis-sentinel://a,b/1#main", "a:26379 b:26379", { primaryName: "main", db: 1 }],
  ["redis-sentinel://a/1?sentinelMasterId=main", "a:26379", { primaryName: "main", db: 1 }],
  ["rediss+cluster://a:7000,b/0", "a:7000 b:6379", { mode: "cluster", tls: {} }],
  ["redis-cluster://a", "a:6379", { mode: "cluster" }],
])("reads %s", (url, addresses, target) => {
  expect(at(url)).toBe(addresses);
  expect(parseRedisUrl(url)).toMatchObject(target);
});

test("the settings give what the URL leaves out", () => {
  const access = { password: "one", sentinelPassword: "two" };
  expect(parseRedisUrl("redis+sentinel://me@a/main", access)).toMatchObject({
    login: { username: "me", password: "one" },
    sentinelLogin: { password: "two" },
  });
});

test.each([
  ["cache:6379", "is not a Redis URL"],
  ["redis://", "has an address that is not"],
  ["redis://::1", "has an address that is not"],
  ["redis://cache:65536", "has an address that is not"],
  ["redis://a,b", "has several hosts; write it as redis+sentinel://"],
  ["redis://a:1,redis://b:2", "has several URLs"],
  ["redis://cache/main", "has a database that is not a number"],
  ["redis://cache/1?db=2", "gives its db twice"],
  ["redis://cache?tls=true", "has a parameter other than"],
  ["redis://:100%@cache", 'has a "%" that begins no escape in its password'],
  ["redis://me:12/34@cache", "percent-encode"],
  ["redis://word@cache", "gives a user no password"],
  ["redis+sentinel://a,b", "does not name the primary"],
  ["redis+cluster://a/1", "a Cluster has only one"],
  ["redis://:one@cache", "has another password than REACH_REDIS_PASSWORD", { password: "two" }],
  ["redis://cache", "names no Sentinels", { sentinelPassword: "two" }],
  ["redis://cache", "asks for no TLS", { certificates: { ca: "PEM" } }],
])("refuses %s", (url, complaint, access = {}) => {
  expect(() => parseRedisUrl(url, access)).toThrow(complaint);
});

const forms = fc.constantFrom(
  ["redis", "/0"],
  ["rediss+cluster", ""],
  ["redis+sentinel", "/m"],
  ["redis-sentinel", "#m"],
);
const runs = { seed: 1, numRuns: 500 };

test("any password comes through if it is encoded", () => {
  fc.assert(
    fc.property(forms, fc.string({ unit: "binary", minLength: 1 }), ([scheme, end], password) => {
      expect(parseRedisUrl(`${scheme}://:${encodeURIComponent(password)}@a${end}`).login.password).toBe(password);
    }),
    runs,
  );
});

test("a password that is not encoded is never shown, nor taken for an address or a name", () => {
  const raw = fc.string({ unit: fc.constantFrom(..."/?#@:,%&=[] 1", "hunter"), maxLength: 6 });
  fc.assert(
    fc.property(forms, raw, ([scheme, end], password) => {
      let shown: string;
      try {
        const { addresses, primaryName } = parseRedisUrl(`${scheme}://me:${password}@a${end}`);
        shown = JSON.stringify([addresses, primaryName]);
      } catch (error) {
        expect(error.reason).toBe("INVALID_ARGUMENT");
        shown = error.message;
      }
      expect(shown).not.toContain("hunter");
    }),
    runs,
  );
});
